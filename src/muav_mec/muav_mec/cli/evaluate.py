"""Score a policy without ROS or torch, or compare several on the same episodes."""

import argparse
from pathlib import Path
from typing import Any

from muav_mec.cli import common
from muav_mec.config.arguments import POLICY_HELP, ScenarioArguments, SeedArgument, TraceArgument
from muav_mec.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_options(parser, ScenarioArguments, SeedArgument, TraceArgument)
    parser.add_argument(
        "--policy",
        nargs="+",
        action="extend",
        metavar="P",
        help=f"{POLICY_HELP}; give several to compare",
    )
    parser.add_argument(
        "--episodes", type=common.whole_number(1, 100_000), default=64, metavar="E", help="default: 64"
    )
    parser.add_argument(
        "--ceiling", action="store_true", help="add the proven bound on success; a comparison always has it"
    )
    common.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from muav_mec.model.luck import episode_seeds
    from muav_mec.model.scenario import load_scenario
    from muav_mec.policy.catalog import load_policy
    from muav_mec.resources import default_policy
    from muav_mec.study.ceiling import ceiling
    from muav_mec.study.comparison import ci95, compare, conditions_of, with_intervals
    from muav_mec.study.evaluation import evaluate
    from muav_mec.study.trace import Trace

    scenario = load_scenario(args.scenario, args.set)
    names = list(dict.fromkeys(args.policy or [default_policy(args.scenario)]))
    if args.trace and len(names) > 1:
        raise InputError(f"{args.trace}: a trace holds one policy's run; give a single --policy")
    trace = Trace(Path(args.trace), scenario, args.episodes) if args.trace else None
    # Load them all first, so that a typo in the last name is reported at once.
    policies = {name: load_policy(name, scenario, episode_seeds(args.seed, 1)) for name in names}
    for name, policy in policies.items():
        common.warn_of_distribution_shift(name, scenario, policy)

    accumulators = {}
    for name in names:
        slots = args.episodes * scenario.slots
        with tqdm(desc=name, total=slots, unit="slot", leave=False, delay=1, disable=None) as bar:
            accumulators[name] = evaluate(
                scenario, name, args.episodes, args.seed, trace=trace, on_slots=bar.update
            )

    conditions = {name: conditions_of(policy) for name, policy in policies.items()}
    result: dict[str, Any]
    if len(names) > 1:
        result = {"policies": compare(accumulators, conditions)}
    else:
        result = {**with_intervals(accumulators[names[0]]), "conditions": conditions[names[0]]}
    if args.ceiling or len(names) > 1:
        bound = ceiling(scenario, args.episodes, args.seed)
        result |= {"ceiling": float(bound.mean()), "ceiling_ci95": ci95(bound)}
    if args.json:
        common.print_metrics(result, as_json=True)
    elif len(names) > 1:
        common.print_lines(common.comparison_lines(result))
    else:
        common.print_metrics(
            {key: common.with_interval(result, key) for key in result if not key.endswith("_ci95")}, False
        )
    if trace:  # Last, so that a full disk does not cost the metrics too.
        trace.save()
    return 0
