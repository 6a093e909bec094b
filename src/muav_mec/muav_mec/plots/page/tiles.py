"""Map tiles under the page's map. Only with these does the page ask anything of a server."""

import re
from typing import Any, NamedTuple

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.errors import InputError
from muav_mec.plots.places import longitude_latitude_deg
from muav_mec.study.devices import printable

_URL = re.compile(r"(https?://(?:\{s\}\.)?[\w.-]+(?::\d+)?)/\S*", re.ASCII)


class Tiles(NamedTuple):
    url: str
    server: str  # As a content security policy names it.
    credit: str


def checked_tiles(url: str, credit: str) -> Tiles:
    fields = set(re.findall(r"\{(.*?)\}", url.replace("{-y}", "{y}")))
    if not (found := _URL.fullmatch(url)) or fields - {"s", "r"} != {"x", "y", "z"}:
        raise InputError(f"--tiles: give an address such as https://HOST/{{z}}/{{x}}/{{y}}.png, not {url!r}")
    return Tiles(url, found[1].replace("{s}", "*"), printable(credit))


def projection(scenario: Scenario) -> list[Any]:
    """Longitude and latitude as quadratics in x and y, which is close enough to draw a site on tiles."""
    x, y = np.mgrid[0:1:5j, 0:1:5j].reshape(2, -1)
    degrees = longitude_latitude_deg(scenario, np.column_stack([x, y]) * scenario.extent_m)
    terms = np.column_stack([x**0, x, y, x * y, x * x, y * y])
    return list(np.linalg.lstsq(terms, degrees, rcond=None)[0].T.tolist())
