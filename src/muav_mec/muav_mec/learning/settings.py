"""What a training run can be told, and the recipes of the shipped models."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from muav_mec.config.loading import builtin_scenarios
from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import Format, Section, peek, read_yaml, validate
from muav_mec.errors import InputError
from muav_mec.policy.features import BY_FORMAT, FEATURE_SETS
from muav_mec.policy.objective import Objective
from muav_mec.policy.observation import needed_format
from muav_mec.resources import CONFIG_DIR
from muav_mec.user_code import Code, is_reference, read_code, run_once

RECIPE_DIR = CONFIG_DIR / "training"
TUNED_DIR = RECIPE_DIR / "algorithms"
ALGORITHMS = ("mu-sac", "td3", "ppo", "mu-sac-no-priors", "mu-sac-no-model")
RANDOM = "random"
CODE_KEYS = {"algorithm": "class", "network": "class", "objective.function": "function"}

_Ends = tuple[float, float]


class Settings(Section):
    format: Format = 1
    algorithm: str = "mu-sac"
    # Or FILE.py:Class, or flat, which also means plain critics, the linear mapping and the paper's reward.
    network: str = "set"
    steps: int = Field(3000, ge=0, le=10**9)  # Gradient updates.
    objective: Objective = Objective()
    # Dotted scenario keys, each with the two values to draw between.
    vary: dict[str, _Ends | tuple[_Ends, _Ends]] = Field(default_factory=dict)
    varied_share: float = Field(0.5, ge=0, le=1)  # Of the rounds; the rest play the scenario as it is.
    # Shares of the rounds for built-in scenarios by name, and for "random" ones; the rest play the run's own.
    mix: dict[str, Annotated[float, Field(gt=0, le=1)]] = Field(default_factory=dict)
    features: Literal["basic", "extended", "queues", "all"] = "basic"  # See `suited_to`.
    width: int = Field(48, ge=4, le=1024)
    episodes: int = Field(64, ge=1, le=4096)  # Played in each round.
    episode_steps: int = Field(40, ge=2, le=10_000)  # Longer episodes are compressed to this many slots.
    round_steps: int = Field(100, ge=1, le=100_000)  # Updates after each round of play.
    replay_rounds: int = Field(8, ge=1, le=1000)
    batch: int = Field(48, ge=1, le=4096)
    learning_rate: float = Field(4e-3, gt=0, le=1)  # Decays along a cosine.
    actor_learning_rate: float | None = Field(None, gt=0, le=1)  # None: as the critics.
    discount: float = Field(0.95, ge=0, lt=1)
    target_rate: float = Field(0.05, gt=0, le=1)  # How fast the target critics follow.
    look_ahead_s: float = Field(2.5, gt=0, le=1000)  # A velocity is judged by where it leads in this time.
    log_std: float = Field(-2.0, ge=-10, le=2)  # Of the exploring noise: at first, and for TD3 throughout.
    first_bid: float = Field(1.0, ge=-2, le=2)  # Lower, and leaving a task out is tried more often.
    policy_delay: int = Field(2, ge=1, le=100)  # TD3: steps for each one that moves the actor.
    clip: float = Field(0.2, gt=0, le=1)  # PPO
    gae_lambda: float = Field(0.9, ge=0, le=1)  # PPO
    validations: int | None = Field(None, ge=1, le=10_000)  # At most so many in a run; None: by rounds.
    options: dict[str, float] = Field(default_factory=dict)  # For a user's own algorithm.
    _code: dict[str, Code] = PrivateAttr(default_factory=dict)  # By key. It is never stored.

    @property
    def code(self) -> list[Code]:
        return list(self._code.values())

    def check_code(self) -> None:
        """Stored settings have only the names of a user's code, and those must start nothing."""
        for key in self._references():
            self._code_of(key)

    def load(self, key: str) -> Any:
        """The user's class or function that one of `CODE_KEYS` names."""
        return run_once(self._code_of(key), CODE_KEYS[key])

    def with_code(self, codes: Mapping[str, Code]) -> Self:
        """A copy that has this code, and names it without its folders."""
        names: dict[str, Any] = {key: code.reference for key, code in codes.items()}
        if names.pop("objective.function", None):
            names["objective"] = self.objective.with_code(codes["objective.function"])
        settings = self.model_copy(update=names)
        settings._code = dict(codes)
        return settings

    def _code_of(self, key: str) -> Code:
        if key not in self._code:
            raise InputError(f"a checkpoint holds no code, and this run's {key} is {self._references()[key]}")
        return self._code[key]

    def _references(self) -> dict[str, str]:
        values = self.model_dump()
        return {key: name for key in CODE_KEYS if is_reference(name := peek(values, key))}

    @property
    def mapping(self) -> str:
        return "linear" if self.network == "flat" or self.algorithm == "mu-sac-no-priors" else "weights"

    @property
    def policy_format(self) -> int:
        return FEATURE_SETS[self.features].format

    def suited_to(self, scenario: Scenario) -> Self:
        """Unless `features` were given, a copy with those that show all that the scenario has."""
        if "features" in self.model_fields_set:
            return self
        return self.model_copy(update={"features": BY_FORMAT[needed_format(scenario)]})

    @property
    def always_bids(self) -> bool:
        """In flight. Admission turns away what does not fit, so over many scenarios a refusal only errs."""
        return self.features == "all" and self.mapping == "weights" and self.objective.is_success_alone

    @property
    def rations_batteries(self) -> bool:
        """By a rule in the actor. Too few of many scenarios have scarce batteries to learn their worth."""
        return self.features in ("extended", "all")

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.network not in ("set", "flat") and not is_reference(self.network):
            raise ValueError(f"network: there is no {self.network!r:.60}; give set, flat or FILE.py:Class")
        if not is_reference(self.algorithm):
            if self.algorithm not in ALGORITHMS:
                known = ", ".join(ALGORITHMS)
                raise ValueError(
                    f"algorithm: there is no {self.algorithm!r:.60}; give {known} or FILE.py:Class"
                )
            if self.options:
                raise ValueError("options: only an algorithm of your own reads them; remove them")
        if self.network == "flat" and self.algorithm in ("mu-sac-no-priors", "mu-sac-no-model"):
            raise ValueError(
                "algorithm: a flat network has no priors or model input to take out; give mu-sac"
            )
        if self.network == "flat" and (sizes := sorted({"devices.count", "uavs.count"} & set(self.vary))):
            raise ValueError(
                f"vary: {sizes[0]}: a flat network is for one size; remove it, or use network: set"
            )
        if unknown := sorted(set(self.mix) - {RANDOM, *builtin_scenarios()}):
            raise ValueError(f"mix: there is no {unknown[0]!r:.60}; give {RANDOM} or a built-in scenario")
        if sum(self.mix.values()) > 1 + 1e-9:
            raise ValueError("mix: the shares add up to more than 1")
        if self.mix and self.network == "flat":
            raise ValueError("mix: a flat network is for one size; remove it, or use network: set")
        if self.algorithm == "ppo" and self.replay_rounds != 1:
            raise ValueError(
                "replay_rounds: PPO learns from its last round alone; give 1, or remove the line"
            )
        return self


def network_kind(network: object) -> str:
    """A user's own network is a set network."""
    return "flat" if network == "flat" else "set"


def settings_from(
    given: Any, source: str, recipe: Mapping[str, Any] | None = None, folder: Path = Path()
) -> Settings:
    """`given` keys, over those tuned for the algorithm and network that they name, over a `recipe`'s.

    They are the user's own words, so the code that they name is run. Its paths start at `folder`.
    """
    if not isinstance(given, dict):
        return validate(Settings, given, source)  # Says what is wrong with it.
    network, recipe = network_kind(given.get("network")), dict(recipe or {})
    if network == "flat":  # It is for one size, so it cannot follow a recipe's ranges.
        recipe.pop("vary", None)
    tuned = _read_shipped(TUNED_DIR, f"{network}-{given.get('algorithm', 'mu-sac')}")
    settings = validate(Settings, recipe | tuned | given, source)
    codes = {key: read_code(name, folder) for key, name in settings._references().items()}
    for key, code in codes.items():
        run_once(code, CODE_KEYS[key])
    return settings.with_code(codes)


def shipped_recipe(scenario_name: str) -> dict[str, Any]:
    """How a built-in scenario's shipped model was trained; nothing for any other scenario."""
    return _read_shipped(RECIPE_DIR, scenario_name)


def _read_shipped(folder: Path, name: str) -> dict[str, Any]:
    paths = {path.stem: path for path in folder.glob("*.yaml")}
    return read_yaml(paths[name]) if name in paths else {}
