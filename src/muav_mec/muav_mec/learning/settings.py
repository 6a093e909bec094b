"""What a training run can be told, and the recipes of the shipped models."""

from pathlib import Path
from typing import Literal

from pydantic import Field

from muav_mec.model.schema import Format, Section, read_yaml, validate
from muav_mec.resources import CONFIG_DIR

RECIPE_DIR = CONFIG_DIR / "training"


_Ends = tuple[float, float]


class Objective(Section):
    """A device's reward is its worth times (1 + latency * share of the deadline left) on a success."""

    fairness: float = Field(2.0, ge=0, le=100)  # Worth is exp(-fairness * the device's lead in success rate).
    latency: float = Field(0.05, ge=0, le=100)
    out_of_area: float = Field(0.1, ge=0, le=100)  # Cost to each device if all UAVs are held at the edge.


class Settings(Section):
    format: Format = 1
    algorithm: Literal["mu-sac"] = "mu-sac"
    steps: int = Field(3000, ge=0, le=10**9)  # Gradient updates.
    objective: Objective = Objective()
    # Dotted scenario keys, each with the two values to draw between.
    vary: dict[str, _Ends | tuple[_Ends, _Ends]] = Field(default_factory=dict)
    varied_share: float = Field(0.5, ge=0, le=1)  # Of the rounds; the rest play the scenario as it is.
    width: int = Field(48, ge=4, le=1024)
    episodes: int = Field(64, ge=1, le=4096)  # Played in each round.
    episode_steps: int = Field(40, ge=2, le=10_000)  # Longer episodes are compressed to this many slots.
    round_steps: int = Field(100, ge=1, le=100_000)  # Updates after each round of play.
    replay_rounds: int = Field(8, ge=1, le=1000)
    batch: int = Field(48, ge=1, le=4096)
    learning_rate: float = Field(4e-3, gt=0, le=1)  # Decays along a cosine.
    discount: float = Field(0.95, ge=0, lt=1)
    target_rate: float = Field(0.05, gt=0, le=1)  # How fast the target critics follow.
    look_ahead_s: float = Field(2.5, gt=0, le=1000)  # A velocity is judged by where it leads in this time.


def load_settings(path: Path) -> Settings:
    return validate(Settings, read_yaml(path), str(path))


def default_settings(scenario_name: str) -> Settings:
    """The recipe of a built-in scenario's shipped model; for any other scenario, the defaults."""
    recipes = {path.stem: path for path in RECIPE_DIR.glob("*.yaml")}
    return load_settings(recipes[scenario_name]) if scenario_name in recipes else Settings()
