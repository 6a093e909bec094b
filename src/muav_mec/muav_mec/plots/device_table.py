"""A row of results for each device, and those rows as a CSV file."""

import csv
import io
import re
import unicodedata
from typing import Any

import numpy as np

from muav_mec.model.arrays import Array
from muav_mec.plots.failure_causes import CAUSES
from muav_mec.plots.places import corner_m, longitude_latitude_deg, origin_of, wrapped_deg
from muav_mec.plots.report import Report

Row = dict[str, Any]

CSV_START = '\ufeff"name","device",'.encode()  # Without the mark, Excel would not read UTF-8.
_OF_A_WEAK_LINK = ("no_bid", "short_of_spectrum", "uplink")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(t|uary|ruary|ch|il|e|y|ust|tember|ober|ember)?"
# What a spreadsheet would run, or would turn into a number, a date, a truth value or an error.
_IN_A_VALUE = rf"[\W\d]|(?<=\d)[etz]|(?<=[\d ])[ap]m|(?<= )[ap]\b|{_MONTH}"
_NOT_KEPT_AS_TEXT = re.compile(rf"[-=+@#'].*|true|false|(?=.*\d)({_IN_A_VALUE})+", re.I)


def device_rows(report: Report) -> list[Row]:
    """A device that moves has the position at which it ends. None stands for what has no value."""
    scenario, arrays = report.scenario, report.arrays
    position_m = report.device_m(-1)
    columns: dict[str, Any] = {"name": report.device_names, "device": range(len(position_m))}
    if origin_of(scenario):
        longitude_deg, latitude_deg = longitude_latitude_deg(scenario, position_m).T
        columns |= {
            "latitude": _rounded(latitude_deg, 7),
            "longitude": _rounded(wrapped_deg(longitude_deg), 7),
        }
    x_m, y_m = (position_m + corner_m(scenario)).T
    latency_s = arrays["latency_s"].sum(0, np.float64, where=arrays["success"])
    columns |= {
        "x_m": _rounded(x_m, 2),
        "y_m": _rounded(y_m, 2),
        "tasks": report.tasks.tolist(),
        "succeeded": report.successes.tolist(),
        "success_rate": _rounded(report.rates, 6),
        "mean_latency_s": _rounded(latency_s / np.where(report.successes, report.successes, np.nan), 6),
        "energy_j": _rounded(arrays["device_energy_j"].sum(0, np.float64), 6),
        "time_in_range": _rounded(report.in_range, 3),
        "main_failure": list(map(_main_failure, report.causes_by_device, report.out_of_range)),
    }
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


def device_csv(report: Report) -> bytes:
    rows, text = device_rows(report), io.StringIO()
    # Names are quoted and first, so a spreadsheet that expects semicolons does not split one either.
    writer = csv.DictWriter(text, list(rows[0]), quoting=csv.QUOTE_NONNUMERIC)
    writer.writeheader()
    writer.writerows(row | {"name": _kept_as_text(row["name"])} for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _main_failure(counts: Array, out_of_range: bool) -> str | None:
    if not counts[1:].any():
        return None
    cause = CAUSES[1 + int(counts[1:].argmax())]
    return "out_of_range" if out_of_range and cause in _OF_A_WEAK_LINK else cause


def _kept_as_text(name: str) -> str:
    return f"'{name}" if _NOT_KEPT_AS_TEXT.fullmatch(unicodedata.normalize("NFKC", name)) else name


def _rounded(values: Array, decimals: int) -> list[float | None]:
    return [None if np.isnan(value) else round(value, decimals) for value in values.tolist()]
