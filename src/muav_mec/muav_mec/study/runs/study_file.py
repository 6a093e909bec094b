"""The keys of a study file."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, NamedTuple, Self

from pydantic import Field, model_validator

from muav_mec.config.schema import Format, Section, read_yaml, validate
from muav_mec.errors import InputError
from muav_mec.resources import CONFIG_DIR
from muav_mec.study.runs.names import key_title

STUDY_DIR = CONFIG_DIR / "studies"
CEILING = "ceiling"
SETTINGS = "settings."

_Name = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
_Seed = Annotated[int, Field(ge=0, lt=2**63)]
_REFERENCES = ("random", "nearest", "prior", "heuristic", "planner", CEILING)
_SET_ELSEWHERE = {"algorithm": "learners", "network": "learners", "steps": "budget"}


class Entry(Section):
    """A learner. It can also be written as just an algorithm's name."""

    algorithm: _Name = "mu-sac"
    network: _Name = "set"
    name: _Name | None = None
    settings: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="before")
    @classmethod
    def _from_a_name(cls, value: Any) -> Any:
        return {"algorithm": value} if isinstance(value, str) else value

    @property
    def label(self) -> str:
        algorithm, network = (name.rpartition(":")[2] for name in (self.algorithm, self.network))
        return self.name or (algorithm if network == "set" else f"{algorithm}, {network}")


class Allowance(NamedTuple):
    amount: float
    key: str  # In a run's history.
    unit: str


class Budget(Section):
    """What each run may spend."""

    env_steps: int | None = Field(None, ge=1, le=10**9)  # Slots played, summed over the episodes.
    steps: int | None = Field(None, ge=1, le=10**9)
    cpu_seconds: float | None = Field(None, gt=0, le=1e7)

    @property
    def allowance(self) -> Allowance:
        if self.env_steps:
            return Allowance(self.env_steps, "env_steps", "environment steps")
        if self.steps:
            return Allowance(self.steps, "steps", "gradient steps")
        return Allowance(self.cpu_seconds or 0, "seconds", "CPU seconds")

    @model_validator(mode="after")
    def _one_of_them(self) -> Self:
        if [self.env_steps, self.steps, self.cpu_seconds].count(None) != 2:
            raise ValueError("give one of env_steps, steps and cpu_seconds")
        return self


class Evaluation(Section):
    episodes: int = Field(32, ge=1, le=100_000)
    seed: _Seed = 0


class Sweep(Section):
    """One scenario key, or a training setting as settings.KEY, takes each of the values in turn."""

    key: _Name
    values: tuple[Any, ...] = Field(min_length=1, max_length=100)
    only: tuple[_Name, ...] | None = Field(None, min_length=1)  # Learners and references; None for all.
    label: _Name | None = None  # On an axis.

    @property
    def title(self) -> str:
        return self.label or key_title(self.key)

    @property
    def energy(self) -> str | None:
        """The metric that is traded against success, if the key is a power or a part of the objective."""
        if "power" in self.key or self.key.startswith(f"{SETTINGS}objective"):
            return f"{'uav' if 'uav' in self.key else 'device'}_energy_per_success_j"
        return None


class Study(Section):
    format: Format = 1
    title: _Name = "Study"
    note: str = Field("", max_length=2000)
    scenarios: tuple[_Name, ...] = Field(("paper",), min_length=1, max_length=20)
    set: dict[str, Any] = Field(default_factory=dict)  # Scenario values, as with --set.
    learners: tuple[Entry, ...] = Field(min_length=1, max_length=100)
    settings: dict[str, Any] = Field(default_factory=dict)  # For every learner.
    seeds: tuple[_Seed, ...] = Field((1, 2, 3), min_length=1, max_length=1000)
    budget: Budget
    references: tuple[_Name, ...] = Field(_REFERENCES, max_length=20)
    evaluation: Evaluation = Evaluation()
    sweeps: tuple[Sweep, ...] = Field((), max_length=20)

    @property
    def names(self) -> list[str]:
        return [*(entry.label for entry in self.learners), *self.references]

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        refuse_repeats("scenarios", self.scenarios)
        refuse_repeats("seeds", self.seeds)
        refuse_repeats("learners and references", self.names, "give each learner its own name")
        refuse_repeats("sweeps", (sweep.key for sweep in self.sweeps))
        refuse_repeats("sweeps", (sweep.title for sweep in self.sweeps), "give each its own label")
        for index, sweep in enumerate(self.sweeps):
            for name in sweep.only or ():
                if name not in self.names:
                    raise ValueError(f"sweeps[{index}].only: {name!r} is none of {', '.join(self.names)}")
        swept = {sweep.key.removeprefix(SETTINGS) for sweep in self.sweeps if sweep.key.startswith(SETTINGS)}
        for settings in (swept, self.settings, *(entry.settings for entry in self.learners)):
            for key in sorted(_SET_ELSEWHERE.keys() & settings):
                raise ValueError(f"settings.{key}: a study gives this under {_SET_ELSEWHERE[key]}; move it")
        return self


def refuse_repeats(key: str, values: Iterable[object], advice: str = "keep one") -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise InputError(f"{key}: {value!r} is given twice; {advice}")


def find_study(name_or_path: str) -> Path:
    shipped = {path.stem: path for path in sorted(STUDY_DIR.glob("*.yaml"))}
    path = shipped.get(name_or_path, Path(name_or_path))
    if not path.exists():
        raise InputError(f"{path}: no such study; give a YAML file or one of {', '.join(shipped)}")
    return path


def load_study(path: Path) -> Study:
    return validate(Study, read_yaml(path), str(path))
