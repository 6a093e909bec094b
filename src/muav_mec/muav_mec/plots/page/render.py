"""Fills the page's template. Leaflet, the script, the styles and any fonts go into the one file."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

from muav_mec.plots.colours import GRADES, NO_TASK, ZONES, grade_of, uav_colour
from muav_mec.plots.device_table import device_rows
from muav_mec.plots.failure_causes import FAILURES
from muav_mec.plots.fonts import web_fonts_for
from muav_mec.plots.page.replay import interval_slots, replay
from muav_mec.plots.page.tiles import Tiles, projection
from muav_mec.plots.places import origin_of
from muav_mec.plots.report import MAKER, Report
from muav_mec.plots.utilisation import RESOURCES


def page(report: Report, tiles: Tiles | None = None) -> bytes:
    own, leaflet = files(__package__), files("xstatic.pkg.leaflet") / "data"
    scripts = [path.read_text("utf-8") for path in (leaflet / "leaflet.js", own / "page.js")]
    scripts[0] = scripts[0].partition("//# sourceMappingURL")[0]
    data = replay(report)
    if tiles:
        data["tiles"] = {"url": tiles.url, "projection": projection(report.scenario)}

    templates = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    templates.filters |= {"percent": _percent, "duration": _duration, "base64": _base64}
    template = templates.from_string((own / "page.html").read_text("utf-8"))
    return template.render(
        _contents(report),
        maker=MAKER,
        tiles=tiles,
        data=data,
        scripts=scripts,
        script_hashes=[hashlib.sha256(script.encode()).digest() for script in scripts],
        styles=[path.read_text("utf-8") for path in (leaflet / "leaflet.css", own / "page.css")],
        fonts=web_fonts_for("".join([report.name, *report.device_names])),
    ).encode()


def _contents(report: Report) -> dict[str, Any]:
    rows, tasks = device_rows(report), int(report.tasks.sum())
    latency_s = report.arrays["latency_s"][report.arrays["success"]]
    failed = zip(FAILURES.values(), report.causes_by_device.sum(0)[1:].tolist(), strict=True)
    return {
        "report": report,
        "title": report.name.removesuffix(".npz"),
        "scenario": report.scenario,
        "origin": origin_of(report.scenario),
        "interval_s": interval_slots(report) * report.scenario.slot_s,
        "tasks": tasks,
        "success_rate": report.successes.sum() / tasks if tasks else None,
        "latency_s": np.percentile(latency_s, (50, 95)).tolist() if latency_s.size else None,
        "worst": None if report.worst is None else rows[report.worst],
        "rows": sorted(rows, key=lambda row: (not row["tasks"], row["success_rate"] or 0)),
        "failures": [
            (label, count / tasks) for label, count in sorted(failed, key=lambda each: -each[1]) if count
        ],
        "utilisation": [(RESOURCES[name], share) for name, share in report.utilisation.items()],
        "zones": [(ZONES[name], report.share_of_area(zone)) for name, zone in report.zones._asdict().items()],
        "grades": (*GRADES, NO_TASK),
        "failure_labels": FAILURES | {"out_of_range": "Out of range"},
        "grade_of": grade_of,
        "uav_colour": uav_colour,
    }


def _percent(share: float | None) -> str:
    """Neither a few failures nor a few successes are rounded away."""
    if share is None:
        return "-"
    return "<0.1%" if 1e-9 < share < 0.001 else ">99.9%" if 0.999 < share < 1 - 1e-9 else f"{share:.1%}"


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} s"
    minutes, whole_s = divmod(round(seconds), 60)
    parts = zip((*divmod(minutes, 60), whole_s), ("h", "min", "s"), strict=True)
    return " ".join(f"{count} {unit}" for count, unit in parts if count)


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
