"""Draw a trace: the flights, each device's success, latency, energy, and why tasks failed."""

import argparse
from pathlib import Path

from muav_mec.cli import common
from muav_mec.errors import InputError
from muav_mec.files import atomic_write, check_writable, protect_foreign_file

_SUFFIXES = (".png", ".svg", ".pdf")
_MAKER = "muav-mec plot"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("trace", type=Path, metavar="TRACE", help="a file from --trace of evaluate or sim")
    parser.add_argument(
        "--out",
        type=Path,
        metavar="F",
        help="a .png, .svg or .pdf file (default: the trace's name with .png)",
    )
    parser.add_argument(
        "--episode",
        type=common.whole_number(0, 100_000),
        default=0,
        metavar="N",
        help="the episode on the map (default: 0)",
    )
    parser.add_argument("--json", action="store_true", help="print the counts of tasks as one JSON object")


def _is_our_plot(path: Path) -> bool:
    return _MAKER.encode() in path.read_bytes()


def run(args: argparse.Namespace) -> int:
    from muav_mec.plots.failure_causes import count_causes
    from muav_mec.plots.overview import overview
    from muav_mec.study.trace import load_trace

    recording = load_trace(args.trace)
    out = args.out or args.trace.with_suffix(".png")
    if out.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{out}: the name must end in {' or '.join(_SUFFIXES)}")
    check_writable(out)
    if not args.out:
        protect_foreign_file(out, "a picture of a trace", _is_our_plot, "choose a name with --out")
    if args.episode >= recording.episodes:
        raise InputError(f"{args.trace}: has no episode {args.episode}; give 0 to {recording.episodes - 1}")

    causes = count_causes(recording)
    figure = overview(recording, causes, args.episode, args.trace.name)
    with atomic_write(out) as stream:
        figure.savefig(stream, format=out.suffix[1:].lower(), metadata={"Creator": _MAKER})
    counts = {"tasks": sum(causes.values()), **causes}
    common.print_metrics({"picture": str(out), **counts, "conditions": recording.conditions}, args.json)
    return 0
