"""Draw a trace, with each device's success, latency, energy and failures; or draw the logs of a flight."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from muav_mec.cli import common
from muav_mec.errors import InputError
from muav_mec.files import atomic_write, check_writable, protect_foreign_file

_SUFFIXES = (".png", ".svg", ".pdf")
_MAKER = "muav-mec plot"

_Drawing = Callable[[], tuple[Any, dict[str, Any]]]  # Gives the picture, and the figures to print.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        type=Path,
        nargs="+",
        metavar="FILE",
        help="a file from --trace of evaluate or sim, or flight logs (.csv)",
    )
    parser.add_argument(
        "--fleet", type=Path, metavar="F", help="for flight logs: draw this fleet file's fence and limits"
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="F",
        help="a .png, .svg or .pdf file (default: the first file's name with .png)",
    )
    parser.add_argument(
        "--episode",
        type=common.whole_number(0, 100_000),
        default=0,
        metavar="N",
        help="the episode on the map (default: 0)",
    )
    parser.add_argument("--json", action="store_true", help="print the figures as one JSON object")


def _is_our_plot(path: Path) -> bool:
    return _MAKER.encode() in path.read_bytes()


def run(args: argparse.Namespace) -> int:
    first, are_logs = args.files[0], all(path.suffix.lower() == ".csv" for path in args.files)
    if not are_logs and (len(args.files) > 1 or args.fleet):
        raise InputError("give one trace alone, or flight logs, whose names end in .csv")
    draw = _logs(args) if are_logs else _trace(args)
    out = args.out or first.with_suffix(".png")
    if out.suffix.lower() not in _SUFFIXES:
        raise InputError(f"{out}: the name must end in {' or '.join(_SUFFIXES)}")
    check_writable(out)
    if not args.out:
        kind = f"a picture of {'flight logs' if are_logs else 'a trace'}"
        protect_foreign_file(out, kind, _is_our_plot, "choose a name with --out")

    figure, figures = draw()
    with atomic_write(out) as stream:
        figure.savefig(stream, format=out.suffix[1:].lower(), metadata={"Creator": _MAKER})
    common.print_metrics({"picture": str(out), **figures}, args.json)
    return 0


def _trace(args: argparse.Namespace) -> _Drawing:
    from muav_mec.plots.failure_causes import count_causes
    from muav_mec.plots.overview import overview
    from muav_mec.study.trace import load_trace

    recording = load_trace(path := args.files[0])
    if args.episode >= recording.episodes:
        raise InputError(f"{path}: has no episode {args.episode}; give 0 to {recording.episodes - 1}")

    def draw() -> tuple[Any, dict[str, Any]]:
        causes = count_causes(recording)
        counts = {"tasks": sum(causes.values()), **causes, "conditions": recording.conditions}
        return overview(recording, causes, args.episode, path.name), counts

    return draw


def _logs(args: argparse.Namespace) -> _Drawing:
    import numpy as np

    from muav_mec.config.fleet_file import load_fleet
    from muav_mec.config.geofence import geofence_of
    from muav_mec.flight.log import read_log
    from muav_mec.plots.flight_logs import draw_logs

    scenario = load_fleet(args.fleet).scenario if args.fleet else None
    # A node leaves a log with no lines if its vehicle is never armed.
    logs = [(path.name, log) for path in args.files if len((log := read_log(path))["unix_s"])]
    if not logs:
        raise InputError(f"{args.files[0]}: holds no flight, as the vehicle was never armed")

    def joined(name: str) -> Any:
        return np.concatenate([np.zeros(0), *(log[name] for _, log in logs if name in log)])

    figures: dict[str, Any] = {"logs": len(logs), "seconds": float(np.ptp(joined("unix_s")))}
    known_m = (nearest_m := joined("nearest_peer_m"))[~np.isnan(nearest_m)]
    figures["least_separation_m"] = float(known_m.min()) if known_m.size else None
    if scenario:
        track_m = np.column_stack([joined("x_m"), joined("y_m")])
        figures["least_fence_distance_m"] = float(geofence_of(scenario).clearance_m(track_m).min())
    return lambda: (draw_logs(logs, scenario), figures)
