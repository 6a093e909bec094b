"""The way in to the model: a scenario by its name or its file."""

from collections.abc import Iterable
from pathlib import Path

from muav_mec.config.loading import load_with_site
from muav_mec.config.scenario import Scenario


def load_scenario(name_or_path: str | Path, overrides: Iterable[str] = ()) -> Scenario:
    """Read a built-in scenario by its name, or a YAML file; `overrides` are such as "uavs.count=5"."""
    return load_with_site(name_or_path, overrides).scenario
