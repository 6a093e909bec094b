"""Arguments and output that several commands share."""

import argparse
import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from muav_mec.config.arguments import MAX_INTEGER, options_of

_COMPARED = ("success_rate", "success_gap", "jain", "worst_device", "reward", "violations")


def whole_number(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and low <= int(text) <= high):
            raise argparse.ArgumentTypeError(f"give a whole number from {low} to {high}, not {text!r}")
        return int(text)

    return parse


def add_options(parser: argparse.ArgumentParser, *kinds: type) -> None:
    """Add the options that these classes of `config/arguments.py` declare."""
    for kind in kinds:
        for name, field in options_of(kind).items():
            rules, flag = field.metadata, f"--{name.replace('_', '-')}"
            if not rules["metavar"]:
                parser.add_argument(flag, action="store_true", help=rules["description"])
                continue
            parse = type(field.default) if isinstance(field.default, int | float) else str
            parser.add_argument(
                flag,
                action="append" if rules.get("repeated") else "store",
                type=whole_number(rules.get("lowest", 0), MAX_INTEGER) if parse is int else parse,
                default=[] if rules.get("repeated") else field.default,
                required=rules.get("required", False),
                metavar=rules["metavar"],
                help=rules["description"],
            )


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the metrics as one JSON object")


def format_metric(value: Any) -> str:
    if value is None:
        return "-"
    return f"{value:.{_decimals(abs(value))}f}" if isinstance(value, float) else str(value)


def with_interval(metrics: Mapping[str, Any], key: str) -> str:
    value, interval = metrics[key], metrics.get(f"{key}_ci95")
    if interval is None:
        return format_metric(value)
    decimals = _decimals(max(abs(value), interval))
    return f"{value:.{decimals}f} +/- {interval:.{decimals}f}"


def _decimals(size: float) -> int:
    return 1 if size >= 100 else 6 if 0 < size < 0.001 else 4


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]


def comparison_lines(result: Mapping[str, Any]) -> list[str]:
    """A table of `result["policies"]`, as `study.comparison.compare` gives them, and of any ceiling."""
    from muav_mec.study.comparison import conditions_lines

    policies, rows = result["policies"], [["policy", *_COMPARED]]
    rows += [[name, *(with_interval(each, key) for key in _COMPARED)] for name, each in policies.items()]
    if "ceiling" in result:
        rows.append(["ceiling", with_interval(result, "ceiling"), *[""] * (len(_COMPARED) - 1)])
    note = f"+/- is a 95% interval over episodes; success_gap is against {rows[1][0]}, episode by episode."
    conditions = conditions_lines({name: each["conditions"] for name, each in policies.items()})
    return [*aligned(rows), "", *conditions, note]


def own_command() -> str:
    """How the user starts the product, for the commands that it suggests. `./run` sets the variable."""
    return os.environ.get("MUAV_MEC_COMMAND", "muav-mec")


def print_metrics(metrics: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_lines([json.dumps(metrics)])
        return
    width = max(map(len, metrics))
    print_lines(f"{name:<{width}}  {format_metric(value)}" for name, value in metrics.items())


def print_lines(lines: Iterable[str]) -> None:
    """If the reader has gone, as `head` does, the rest of the output is dropped and the command goes on."""
    try:
        print("".join(f"{line}\n" for line in lines), end="", flush=True)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
