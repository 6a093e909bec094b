"""The answer of `size`, in words and as JSON."""

import math
from typing import Any, NamedTuple

from muav_mec.cli import common
from muav_mec.config.scenario import Scenario
from muav_mec.study.relief import FEW_FAILURES, POLICY, Relief
from muav_mec.study.sizing import Sizing
from muav_mec.study.trial import Trial


class _Limit(NamedTuple):
    name: str
    eased: str  # With a place for the factor.
    keys: str


_TASKS = "tasks"  # They would miss their deadlines with every limit eased.
_LIMITS = {
    "spectrum": _Limit("spectrum", "{:,} times the spectrum", "radio.uplink_hz"),
    "cpu": _Limit("CPU", "{:,} times the CPU", "uavs.cpu_hz and server.cpu_hz"),
    "slots_per_uav": _Limit("slots per UAV", "{:,} times the slots per UAV", "uavs.max_devices"),
    "distance": _Limit("distance", "devices {:,} times nearer", "devices.power_w, uavs.start_m"),
    "backhaul": _Limit("the backhaul", "an ample backhaul", "radio.backhaul_hz, server.position_m"),
    "delay": _Limit("delay", "no delay", "control.link_delay_s, decision_delay_s"),
    "channel_error": _Limit("the channel's error", "an exact channel", "radio.estimate_error_db"),
    "device_batteries": _Limit("the devices' batteries", "device batteries that last", "devices.battery_j"),
    "uav_batteries": _Limit("the UAVs' batteries", "UAV batteries that last", "uavs.battery_j, uavs.swap_s"),
}


class Question(NamedTuple):
    scenario: Scenario
    target: float
    hours: float | None
    policy: str
    most_uavs: int


def fleet(uavs: int) -> str:
    return _counted(uavs, "UAV")


def as_json(sizing: Sizing) -> dict[str, Any]:
    _, factor, ceilings = sizing.bottleneck or (None, None, None)
    relief, chosen = sizing.relief, sizing.chosen if sizing.uavs else None
    return sizing._asdict() | {
        "success_rate": chosen and chosen.success_rate,
        "packs": chosen and chosen.needs and chosen.needs.packs,
        "bottleneck": _bottleneck(sizing),
        "relief_factor": relief.factor if relief else factor,
        "relieved_ceilings": ceilings,
        "relief": relief and relief._asdict(),
        "trials": [_flat(trial) for trial in sizing.trials],
        "powered": sizing.powered and as_json(sizing.powered),
    }


def lines(sizing: Sizing, question: Question) -> list[str]:
    if sizing.bottleneck:
        return _none_can(sizing, question)
    found = _searched(sizing, question)
    if sizing.powered and (needs := sizing.powered.chosen.needs):
        found += [
            f"If the devices' batteries last, for which the busiest needs "
            f"{math.ceil(needs.most_device_energy_j):,} J:",
            "",
            *_searched(sizing.powered, question),
        ]
    found.append("A fleet meets the target if all of its 95% interval does.")
    if question.hours:
        found.append("The mission was sampled; `evaluate --hours` plays every slot of it.")
    return found


def _bottleneck(sizing: Sizing) -> str | None:
    if sizing.relief:
        return sizing.relief.limit
    if sizing.bottleneck:
        return sizing.bottleneck.resource or _TASKS
    return None if 1 - sizing.chosen.success_rate < FEW_FAILURES else _TASKS


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _flat(trial: Trial) -> dict[str, Any]:
    values = trial._asdict()
    return values | (needs._asdict() if (needs := values.pop("needs")) else {})


def _none_can(sizing: Sizing, question: Question) -> list[str]:
    assert sizing.bottleneck
    resource, factor, ceilings = sizing.bottleneck
    verdict = (
        f"No fleet of up to {fleet(question.most_uavs)} can reach {question.target:g}: "
        f"the ceiling on any policy is {sizing.ceiling:.4f}."
    )
    if resource is None:
        return [verdict, *_held_back(sizing, question)]
    rows = [[f"with {factor:,} times the", "ceiling", "key"]]
    rows += [[_LIMITS[key].name, f"{ceiling:.4f}", _LIMITS[key].keys] for key, ceiling in ceilings.items()]
    return [verdict, f"The bottleneck is {_LIMITS[resource].name}.", "", *common.aligned(rows), ""]


def _searched(sizing: Sizing, question: Question) -> list[str]:
    chosen, target = sizing.chosen, question.target
    aim = f"{target:g}{f' for {question.hours:g} h' if question.hours else ''} with {question.policy}"
    if sizing.uavs:
        found = [f"The smallest fleet that meets {aim} is {fleet(chosen.uavs)}."]
    else:
        best = f"{chosen.success_rate:.4f} with {fleet(chosen.uavs)}"
        found = [f"No fleet tried meets {aim}; the best is {best}."]
    if needs := chosen.needs:
        found.append(
            f"It makes {_counted(needs.swaps, 'swap')}, and needs {_counted(needs.packs, 'battery pack')} "
            f"if each charges in {question.scenario.uavs.charge_s / 60:.4g} min, "
            f"or {chosen.uavs + needs.swaps:,} with no charging."
        )
    if chosen.worst_device_name:
        found.append(f"Its worst device is {chosen.worst_device_name}.")
    found += _not_tried(sizing, question)
    columns = ["uavs", "success_rate", "worst_device", *["swaps", "packs"] * bool(needs), "episodes"]
    rows = [[*columns, "target"]]
    for trial in sizing.trials:
        verdict = "met" if trial.low >= target else "missed" if trial.high < target else "too close to call"
        rows.append([*(common.with_interval(_flat(trial), key) for key in columns), verdict])
    return [*found, "", *common.aligned(rows), "", *_held_back(sizing, question)]


def _not_tried(sizing: Sizing, question: Question) -> list[str]:
    assert sizing.fewest_possible
    if sizing.powered:  # Its search stands for this one.
        return []
    found, tried = [], {trial.uavs for trial in sizing.trials}
    if sizing.fewest_possible > 1:
        found.append(f"The ceiling rules out fewer than {sizing.fewest_possible} for any policy.")
    if skipped := len(set(range(sizing.fewest_possible, sizing.uavs or max(tried))) - tried):
        found.append(
            f"The search skipped {_counted(skipped, 'size')} between fleets that missed; see --every-size."
        )
    if question.hours and not sizing.uavs and max(tried) < question.most_uavs:
        found.append(f"Success had stopped rising, so no more than {max(tried)} were tried.")
    return found


def _held_back(sizing: Sizing, question: Question) -> list[str]:
    if sizing.relief:
        return _relief_lines(sizing.relief, question.policy)
    if _bottleneck(sizing) is None:
        return ["There is no bottleneck, as hardly a task fails.", ""]
    return ["The bottleneck is the tasks: nothing that was eased lets more meet their deadlines.", ""]


def _relief_lines(relief: Relief, policy: str) -> list[str]:
    limit, uavs, factor, as_given, rates, all_others_eased = relief
    if limit == POLICY:
        gap = f"{policy} serves {rates[POLICY]:.4f} where heuristic serves {as_given:.4f}"
        return [f"The bottleneck is the policy: with {fleet(uavs)}, {gap}.", ""]
    verdict = f"The bottleneck is {_LIMITS[limit].name}."
    if len(rates) == 1:
        return [verdict, ""]
    rows = [[f"heuristic on {fleet(uavs)} with", "success_rate", "key"]]
    rows.append(["nothing changed", f"{as_given:.4f}", ""])
    for key in sorted(rates, key=rates.__getitem__, reverse=not all_others_eased):
        name, eased, keys = _LIMITS[key]
        change = f"all eased but {name}" if all_others_eased else eased.format(factor)
        rows.append([change, f"{rates[key]:.4f}", keys])
    return [verdict, "", *common.aligned(rows), ""]
