"""Find the smallest fleet that meets a success target, or show that none can."""

import argparse
import json
from typing import TYPE_CHECKING

from muav_mec.cli import common
from muav_mec.config.arguments import POLICY_HELP, ScenarioArguments, SeedArgument
from muav_mec.config.limits import MAX_UAVS
from muav_mec.errors import InputError

if TYPE_CHECKING:
    from muav_mec.study.sizing import Sizing

_RESOURCES = {
    "spectrum": ("spectrum", "radio.uplink_hz"),
    "cpu": ("CPU", "uavs.cpu_hz and server.cpu_hz"),
    "slots_per_uav": ("slots per UAV", "uavs.max_devices"),
}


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
        default=64,
        metavar="E",
        help="the most episodes for a fleet that is close to the target (default: 64)",
    )
    parser.add_argument(
        "--every-size", action="store_true", help="try every fleet size, in place of bisection"
    )
    parser.add_argument("--json", action="store_true", help="print the answer as one JSON object")


def run(args: argparse.Namespace) -> int:
    from tqdm import tqdm

    from muav_mec.model.luck import episode_seeds
    from muav_mec.model.scenario import load_scenario
    from muav_mec.model.simulator import Simulator
    from muav_mec.policy.catalog import load_policy
    from muav_mec.resources import default_policy
    from muav_mec.study.comparison import conditions_lines, conditions_of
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
            bar.set_description(f"trying {_fleet(uavs)}", refresh=False)
            bar.update(slots)

        sizing = size_fleet(
            scenario, name, args.target, most_uavs=most_uavs, most_episodes=args.episodes,
            seed=args.seed, every_size=args.every_size, on_slots=show,
        )  # fmt: skip
    if sizing.trials:
        common.warn_of_distribution_shift(
            name, scenario.with_fleet(sizing.uavs or scenario.uavs.count), policy
        )
    conditions = conditions_of(policy)
    if args.json:
        resource, factor, ceilings = sizing.bottleneck or (None, None, None)
        answer = {"target": args.target, "policy": name, "conditions": conditions, "max_uavs": most_uavs}
        answer |= sizing._asdict()
        answer |= {"bottleneck": resource, "relief_factor": factor, "relieved_ceilings": ceilings}
        print(json.dumps(answer | {"trials": [trial._asdict() for trial in sizing.trials]}))
        return 0
    if sizing.bottleneck:
        lines = _none_can(sizing, args.target, most_uavs)
    else:
        lines = _searched(sizing, args.target, most_uavs, name)
    common.print_lines([*lines, *conditions_lines({name: conditions})])
    return 0


def _fleet(uavs: int) -> str:
    return f"{uavs} UAV{'s' * (uavs != 1)}"


def _none_can(sizing: "Sizing", target: float, most_uavs: int) -> list[str]:
    assert sizing.bottleneck
    resource, factor, ceilings = sizing.bottleneck
    verdict = (
        f"No fleet of up to {_fleet(most_uavs)} can reach {target:g}: "
        f"the ceiling on any policy is {sizing.ceiling:.4f}."
    )
    if resource is None:
        return [verdict, "No one resource lifts it. Look at the tasks, the deadlines and the devices' power."]
    rows = [[f"with {factor:,} times the", "ceiling", "key"]]
    rows += [[name, f"{ceilings[key]:.4f}", keys] for key, (name, keys) in _RESOURCES.items()]
    return [verdict, f"The bottleneck is {_RESOURCES[resource][0]}.", "", *common.aligned(rows), ""]


def _searched(sizing: "Sizing", target: float, most_uavs: int, policy: str) -> list[str]:
    assert sizing.fewest_possible
    if sizing.uavs:
        lines = [f"The smallest fleet that meets {target:g} with {policy} is {_fleet(sizing.uavs)}."]
    else:
        best = max(sizing.trials, key=lambda trial: trial.success_rate)
        lines = [
            f"No fleet tried meets {target:g} with {policy}; the best is {best.success_rate:.4f} "
            f"with {_fleet(best.uavs)}.",
            f"The ceiling with {_fleet(most_uavs)} is {sizing.ceiling:.4f}, "
            "but it ignores distance, the backhaul, the ground link, channel error and batteries.",
        ]
    if sizing.fewest_possible > 1:
        lines.append(f"The ceiling rules out fewer than {sizing.fewest_possible} for any policy.")
    below = range(sizing.fewest_possible, sizing.uavs or most_uavs + 1)
    if skipped := len(set(below) - {trial.uavs for trial in sizing.trials}):
        lines.append(f"Sizes skipped between fleets that fell short: {skipped}; --every-size tries them.")
    rows = [["uavs", "success_rate", "worst_device", "episodes", "target"]]
    for trial in sizing.trials:
        verdict = "met" if trial.low >= target else "missed" if trial.high < target else "too close to call"
        cells = [common.with_interval(trial._asdict(), key) for key in rows[0][:-1]]
        rows.append([*cells, verdict])
    return [
        *lines,
        "",
        *common.aligned(rows),
        "",
        "A fleet meets the target if all of its 95% interval does.",
    ]
