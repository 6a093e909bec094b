"""Draw a trace as a picture, a page that replays it, map files or a table; or draw the logs of a flight."""

import argparse
import io
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from muav_mec.cli import common
from muav_mec.errors import InputError
from muav_mec.files import atomic_write, check_writable, protect_foreign_file

if TYPE_CHECKING:
    from muav_mec.plots.report import Report

_PICTURES = dict.fromkeys((".png", ".svg", ".pdf"), "picture")
_KINDS = _PICTURES | {".html": "page", ".geojson": "geojson", ".kml": "kml", ".csv": "table"}
_NO_ORIGIN = (
    "this trace's site has no place on Earth; give its devices in degrees, or with devices.layout.crs. "
    "The picture, the page without tiles and the CSV file work in metres"
)


class _Results(NamedTuple):
    contents: dict[str, Callable[[], bytes]]  # For each kind of file.
    figures: Callable[[], dict[str, Any]]  # To print.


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
        action="append",
        metavar="F",
        help="a picture (.png, .svg, .pdf), or for a trace also .html, .geojson, .kml or .csv; repeat it for "
        "several (default: the first file's name with .png, and for a trace with .html too)",
    )
    parser.add_argument(
        "--tiles",
        metavar="URL",
        help="put map tiles under the page's map, as in https://HOST/{z}/{x}/{y}.png; "
        "their server learns where the site is (default: none)",
    )
    parser.add_argument(
        "--tiles-credit", default="", metavar="TEXT", help="the credit that the tiles' provider asks for"
    )
    parser.add_argument(
        "--episode",
        type=common.whole_number(0, 100_000),
        default=0,
        metavar="N",
        help="the episode on the map (default: 0)",
    )
    parser.add_argument("--json", action="store_true", help="print the figures as one JSON object")


def run(args: argparse.Namespace) -> int:
    are_logs = all(path.suffix.lower() == ".csv" for path in args.files)
    if not are_logs and (len(args.files) > 1 or args.fleet):
        raise InputError("give one trace alone, or flight logs, whose names end in .csv")
    outputs = _outputs(args, are_logs)
    results = _logs(args, outputs) if are_logs else _trace(args, outputs)
    for kind, path in outputs.items():
        check_writable(path)
        # A site's own files have these endings too, so even a file that --out names is protected.
        if kind != "picture" or not args.out:
            made = f"a {kind} of {'flight logs' if are_logs else 'a trace'}"
            protect_foreign_file(path, made, _is_ours, "choose another name with --out")

    written = {}
    try:
        for kind, path in outputs.items():
            content = results.contents[kind]()
            with atomic_write(path) as stream:
                stream.write(content)
            written[kind] = str(path)
    except InputError:  # A full disk should not cost the figures too.
        _print(written | results.figures(), args.json)
        raise
    _print(written | results.figures(), args.json)
    return 0


def _outputs(args: argparse.Namespace, are_logs: bool) -> dict[str, Path]:
    kinds, defaults = (_PICTURES, [".png"]) if are_logs else (_KINDS, [".png", ".html"])
    outputs: dict[str, Path] = {}
    if (first := args.files[0]).is_dir():
        raise InputError(f"{first}: is a folder; give a trace, or flight logs")
    for path in args.out or map(first.with_suffix, defaults):
        if not (kind := kinds.get(path.suffix.lower())):
            raise InputError(f"{path}: the name must end in {' or '.join(kinds)}")
        if outputs.setdefault(kind, path) != path:
            raise InputError(f"{path}: give one {kind} at a time; there is {outputs[kind]} already")
    if args.tiles is not None and "page" not in outputs:
        raise InputError("--tiles is for the page of a trace; add --out NAME.html")
    if args.tiles_credit and not args.tiles:
        raise InputError("--tiles-credit needs --tiles")
    return outputs


def _is_ours(path: Path) -> bool:
    from muav_mec.plots.device_table import CSV_START
    from muav_mec.plots.report import MAKER

    content = path.read_bytes()
    return content.startswith(CSV_START) if path.suffix.lower() == ".csv" else MAKER.encode() in content


def _print(figures: dict[str, Any], as_json: bool) -> None:
    if not as_json:
        used = figures.pop("utilisation", {})
        figures |= {f"utilisation.{name}": share for name, share in used.items()}
    common.print_metrics(figures, as_json)


def _picture(figure: Any, path: Path) -> bytes:
    from muav_mec.plots.report import MAKER

    figure.savefig(stream := io.BytesIO(), format=path.suffix[1:].lower(), metadata={"Creator": MAKER})
    return stream.getvalue()


def _trace(args: argparse.Namespace, outputs: dict[str, Path]) -> _Results:
    from muav_mec.plots.device_table import device_csv
    from muav_mec.plots.map_files import geojson, kml
    from muav_mec.plots.overview import overview
    from muav_mec.plots.page.render import page
    from muav_mec.plots.page.tiles import checked_tiles
    from muav_mec.plots.places import origin_of
    from muav_mec.plots.report import Report
    from muav_mec.study.trace import load_trace

    tiles = None if args.tiles is None else checked_tiles(args.tiles, args.tiles_credit)
    recording = load_trace(path := args.files[0])
    if args.episode >= recording.episodes:
        raise InputError(f"{path}: has no episode {args.episode}; give 0 to {recording.episodes - 1}")
    on_earth = outputs.get("geojson") or outputs.get("kml") or (tiles and "--tiles")
    if on_earth and not origin_of(recording.scenario):
        raise InputError(f"{on_earth}: {_NO_ORIGIN}")
    report = Report(recording, args.episode, path.name)
    contents = {
        "picture": lambda: _picture(overview(report), outputs["picture"]),
        "page": lambda: page(report, tiles),
        "geojson": lambda: geojson(report),
        "kml": lambda: kml(report),
        "table": lambda: device_csv(report),
    }
    return _Results(contents, lambda: _figures(report))


def _figures(report: "Report") -> dict[str, Any]:
    causes, worst = report.causes_of_all_episodes, report.worst
    return {
        "tasks": sum(causes.values()),
        **causes,
        "conditions": report.recording.conditions,
        "episode": report.episode,
        "worst_device": None if worst is None else float(report.rates[worst]),
        "worst_device_name": None if worst is None else report.device_names[worst],
        "worst_device_index": worst,
        "dead_share_of_area": report.share_of_area(report.zones.dead),
        "utilisation": report.utilisation_of_all_episodes,
    }


def _logs(args: argparse.Namespace, outputs: dict[str, Path]) -> _Results:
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
    return _Results(
        {"picture": lambda: _picture(draw_logs(logs, scenario), outputs["picture"])}, lambda: figures
    )
