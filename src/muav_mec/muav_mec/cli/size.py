"""Find the smallest fleet that meets a success target, or show that none can."""

import argparse
import json

from muav_mec.cli import common
from muav_mec.cli.mission import add_hours_option, warn_of_batteries
from muav_mec.config.arguments import POLICY_HELP, ScenarioArguments, SeedArgument
from muav_mec.config.limits import MAX_UAVS
from muav_mec.errors import InputError


def _share(text: str) -> float:
    try:
        if 0 < float(text) <= 1:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"give a share above 0 and up to 1, such as 0.95, not {text!r}")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    common.add_options(parser, ScenarioArguments, SeedArgument)
    parser.add_argument(
        "--target", type=_share, default=0.95, metavar="T", help="the success rate to meet (default: 0.95)"
    )
    add_hours_option(parser, "size for a mission of this length")
    parser.add_argument("--policy", metavar="P", help=f"the one that will be flown: {POLICY_HELP}")
    parser.add_argument(
        "--max-uavs",
        type=common.whole_number(1, 2**31),
        metavar="K",
        help="the largest fleet to consider (default: the limit of a scenario)",
    )
    parser.add_argument(
        "--episodes",
        type=common.whole_number(2, 100_000),
        metavar="E",
        help="the most episodes for a fleet that is close to the target (default: 64, or 4 with --hours)",
    )
    parser.add_argument(
        "--every-size", action="store_true", help="try every fleet size, in place of bisection"
    )
    parser.add_argument("--json", action="store_true", help="print the answer as one JSON object")


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from muav_mec.cli import size_report
    from muav_mec.model.luck import episode_seeds
    from muav_mec.model.scenario import load_scenario
    from muav_mec.model.simulator import Simulator
    from muav_mec.policy.catalog import load_policy
    from muav_mec.policy.distribution_shift import warn_of_distribution_shift
    from muav_mec.resources import default_policy
    from muav_mec.study.comparison import conditions_lines, conditions_of
    from muav_mec.study.mission import lasting, longest_hours
    from muav_mec.study.sizing import size_fleet

    most_uavs = args.max_uavs or MAX_UAVS
    if most_uavs > MAX_UAVS:
        raise InputError(f"--max-uavs: give at most {MAX_UAVS}")
    scenario, seeds = load_scenario(args.scenario, args.set), episode_seeds(args.seed, 1)
    Simulator(scenario, seeds)  # Refuses a scenario that cannot be simulated, before the search starts.
    name = args.policy or default_policy(args.scenario)
    policy = load_policy(name, scenario, seeds)
    with tqdm(unit="slot", leave=False, delay=1, disable=None) as bar:

        def show(uavs: int, slots: int) -> None:
            bar.set_description(f"trying {size_report.fleet(uavs)}", refresh=False)
            bar.update(slots)

        sizing = size_fleet(
            scenario, name, args.target, hours=args.hours, most_uavs=most_uavs,
            most_episodes=args.episodes or (4 if args.hours else 64), seed=args.seed,
            every_size=args.every_size, on_slots=show,
        )  # fmt: skip
    if sizing.trials:
        flown = scenario.with_fleet(sizing.chosen.uavs)
        if needs := sizing.chosen.needs:
            warn_of_batteries(needs, flown)
            flown = lasting(flown, min(args.hours, longest_hours(flown)))  # The batteries must last so long.
        warn_of_distribution_shift(name, flown, policy)
    conditions = conditions_of(policy)
    if args.json:
        asked = {"target": args.target, "hours": args.hours, "policy": name, "max_uavs": most_uavs}
        print(json.dumps(asked | {"conditions": conditions} | size_report.as_json(sizing)))
    else:
        question = size_report.Question(scenario, args.target, args.hours, name, most_uavs)
        common.print_lines([*size_report.lines(sizing, question), *conditions_lines({name: conditions})])
    return 0
