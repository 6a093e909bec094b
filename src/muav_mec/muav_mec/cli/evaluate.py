"""Score a policy without ROS or torch, or compare several on the same episodes."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from muav_mec.cli import common
from muav_mec.cli.mission import add_hours_option, warn_of_batteries
from muav_mec.config.arguments import POLICY_HELP, ScenarioArguments, SeedArgument, TraceArgument
from muav_mec.errors import InputError

if TYPE_CHECKING:
    from muav_mec.study.trace import Recording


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
        "--episodes",
        type=common.whole_number(1, 100_000),
        metavar="E",
        help="default: 64, or 1 with --hours",
    )
    add_hours_option(parser, "play every slot of a mission of this length")
    parser.add_argument(
        "--ceiling", action="store_true", help="add the proven bound on success; a comparison always has it"
    )
    parser.add_argument(
        "--why", action="store_true", help="add the cause of each failure, and each resource's utilisation"
    )
    common.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from muav_mec.model.luck import episode_seeds
    from muav_mec.model.scenario import load_scenario
    from muav_mec.policy.catalog import load_policy
    from muav_mec.policy.distribution_shift import warn_of_distribution_shift
    from muav_mec.resources import default_policy
    from muav_mec.study.ceiling import ceiling
    from muav_mec.study.comparison import ci95, compare, conditions_of, with_intervals
    from muav_mec.study.devices import worst_device_name
    from muav_mec.study.evaluation import evaluate
    from muav_mec.study.mission import Mission, lasting
    from muav_mec.study.trace import Trace

    scenario = load_scenario(args.scenario, args.set)
    if args.hours:
        scenario = lasting(scenario, args.hours)
    episodes = args.episodes or (1 if args.hours else 64)
    names = list(dict.fromkeys(args.policy or [default_policy(args.scenario)]))
    if args.trace and len(names) > 1:
        raise InputError(f"{args.trace}: a trace holds one policy's run; give a single --policy")
    path = Path(args.trace) if args.trace else None
    trace = Trace(path, scenario, episodes) if path or args.why else None
    # Load them all first, so that a typo in the last name is reported at once.
    policies = {name: load_policy(name, scenario, episode_seeds(args.seed, 1)) for name in names}
    for name, policy in policies.items():
        warn_of_distribution_shift(name, scenario, policy)

    accumulators, reasons = {}, {}
    extras: dict[str, dict[str, Any]] = {name: {} for name in names}
    for name in names:
        slots, mission = episodes * scenario.slots, Mission(scenario, episodes) if args.hours else None
        with tqdm(desc=name, total=slots, unit="slot", leave=False, delay=1, disable=None) as bar:
            accumulators[name] = evaluate(
                scenario, name, episodes, args.seed, trace=trace, mission=mission, on_slots=bar.update
            )
        if worst := worst_device_name(scenario, *accumulators[name].scores().by_device):
            extras[name]["worst_device_name"] = worst
        if mission:
            needs = mission.needs()
            extras[name] |= needs._asdict()
            warn_of_batteries(needs, scenario, f"with {name}, " * (len(names) > 1))
        if trace and args.why:  # The next policy's run overwrites this one's.
            reasons[name] = _reasons(trace.recording())

    conditions = {name: conditions_of(policy) for name, policy in policies.items()}
    result: dict[str, Any]
    if len(names) > 1:
        result = {"policies": compare(accumulators, conditions)}
        for name, extra in extras.items():
            result["policies"][name] |= extra
    else:
        name = names[0]
        result = {**with_intervals(accumulators[name]), **extras[name], "conditions": conditions[name]}
    if args.ceiling or len(names) > 1:
        bound = ceiling(scenario, episodes, args.seed)
        result |= {"ceiling": float(bound.mean()), "ceiling_ci95": ci95(bound)}
    if args.json:
        for name, reason in reasons.items():
            (result["policies"][name] if len(names) > 1 else result).update(reason)
        common.print_metrics(result, as_json=True)
    elif len(names) > 1:
        common.print_lines(common.comparison_lines(result))
    else:
        common.print_metrics(
            {key: common.with_interval(result, key) for key in result if not key.endswith("_ci95")}, False
        )
    if reasons and not args.json:
        common.print_lines(_reason_lines(reasons))
    if trace and path:  # Last, so that a full disk does not cost the metrics too.
        trace.save()
    return 0


def _reasons(recording: "Recording") -> dict[str, Any]:
    from muav_mec.plots.failure_causes import FAILURES, count_causes
    from muav_mec.plots.utilisation import utilisation

    counts = count_causes(recording)
    failures = {cause: counts[cause] for cause in FAILURES}
    return {"tasks": sum(counts.values()), "failures": failures, "utilisation": utilisation(recording)}


def _reason_lines(reasons: dict[str, dict[str, Any]]) -> list[str]:
    """A column for each policy. Causes that never came up are left out."""
    each = list(reasons.values())
    rows = [["failures, of all tasks", *reasons]]
    for cause in each[0]["failures"]:
        if any(one["failures"][cause] for one in each):
            rows.append([cause, *(f"{one['failures'][cause] / one['tasks']:.2%}" for one in each)])
    rows += [[""] * len(rows[0]), ["utilisation", *reasons]]
    rows += [[name, *(f"{one['utilisation'][name]:.1%}" for one in each)] for name in each[0]["utilisation"]]
    return ["", *common.aligned(rows)]
