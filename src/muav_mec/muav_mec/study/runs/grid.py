"""From a study file to its tasks. All input is checked here, before any work starts."""

import copy
import io
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML

from muav_mec.config.loading import load_with_site
from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import put, read_limited
from muav_mec.errors import InputError
from muav_mec.learning.job import Job
from muav_mec.learning.randomisation import check_trainable, steps_within
from muav_mec.learning.settings import Settings, network_kind, settings_from, shipped_recipe
from muav_mec.model.luck import episode_seeds
from muav_mec.policy.catalog import load_policy
from muav_mec.policy.onnx_policy import MAX_POLICY_BYTES
from muav_mec.study.comparison import conditions_of
from muav_mec.study.runs.names import short_names
from muav_mec.study.runs.study_file import CEILING, SETTINGS, Entry, Study, load_study, refuse_repeats
from muav_mec.study.runs.tasks import Scoring, Task, Training
from muav_mec.user_code import read_code, split_reference

MAX_RUNS = 20_000
_VALIDATIONS = 12  # Points on a learning curve, unless the settings say otherwise.


class Case(NamedTuple):
    """A scenario as the study names it, or with one swept key at one of its values."""

    scenario: str
    key: str = ""
    value: str = ""

    def __str__(self) -> str:
        return f"{self.scenario} with {self.key}={self.value}" if self.key else self.scenario


class Cell(NamedTuple):
    """A learner, with a task for each seed, or a reference, with one task, in one case."""

    case: Case
    name: str
    tasks: tuple[Task, ...]
    conditions: str

    @property
    def network(self) -> str | None:
        """None for a reference."""
        task = self.tasks[0]
        return network_kind(task.job.settings.network) if isinstance(task, Training) else None

    def describe(self, task: Task) -> str:
        seed = f", seed {task.job.seed}" if isinstance(task, Training) else ""
        return f"{self.name} on {self.case}{seed}"


class StudyGrid(NamedTuple):
    study: Study
    cells: list[Cell]

    def tasks(self) -> dict[str, tuple[Task, str]]:
        """By name, with a description. Work that several cells share is there once."""
        found: dict[str, tuple[Task, str]] = {}
        for cell in self.cells:
            for task in cell.tasks:
                found.setdefault(task.name, (task, cell.describe(task)))
        return found


def make_grid(path: Path) -> StudyGrid:
    study, cells = load_study(path), []
    cases = 1 + sum(len(sweep.values) for sweep in study.sweeps)
    if (runs := len(study.scenarios) * cases * len(study.learners) * len(study.seeds)) > MAX_RUNS:
        raise InputError(f"{path}: {runs:,} runs is over the limit of {MAX_RUNS:,}; split the study")
    scenarios, references = short_names(study.scenarios), short_names(study.references)
    with _within(str(path)):
        for source, key, text, changes, names in _cases(study):
            case = Case(scenarios[source], key, text)
            settings = {key.removeprefix(SETTINGS): changes.pop(key)} if key.startswith(SETTINGS) else {}
            with _within(f"scenario {case}"):
                scenario = _scenario(source, changes, path.parent)
            for entry in study.learners:
                if entry.label in names:
                    with _within(f"learner {entry.label}"):
                        chosen = _settings(study, entry, source, settings, path.parent)
                        tasks = _trainings(study, chosen.suited_to(scenario), scenario, path)
                    cells.append(Cell(case, entry.label, tasks, scenario.conditions()))
            for policy in study.references:
                if policy in names:
                    with _within("references"):
                        task, conditions = _scoring(study, policy, scenario, path.parent)
                    cells.append(Cell(case, references[policy], (task,), conditions))
    shown = {"scenarios": tuple(scenarios.values()), "references": tuple(references.values())}
    return StudyGrid(study.model_copy(update=shown), cells)


def _cases(study: Study) -> Iterator[tuple[str, str, str, dict[str, Any], list[str]]]:
    """Each case's scenario, swept key and value as text, all that it changes, and who runs on it."""
    for scenario in study.scenarios:
        yield scenario, "", "", study.set, study.names
    for index, sweep in enumerate(study.sweeps):
        texts, names = [_as_text(value) for value in sweep.values], list(sweep.only or study.names)
        refuse_repeats(f"sweeps[{index}].values", texts)
        for scenario in study.scenarios:
            for value, text in zip(sweep.values, short_names(texts).values(), strict=True):
                yield scenario, sweep.key, text, study.set | {sweep.key: value}, names


def _as_text(value: Any) -> str:
    """YAML on one line, as --set takes it."""
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = True, sys.maxsize
    yaml.dump(value, text)
    return text.getvalue().removesuffix("...\n").strip()


def _scenario(name: str, values: Mapping[str, Any], folder: Path) -> Scenario:
    try:
        overrides = [f"{key}={_as_text(value)}" for key, value in values.items()]
        return load_with_site(name, overrides, folder).scenario
    except InputError as error:  # The caller names the scenario, and a study has no --set.
        raise InputError(str(error).split(" with --set: ", 1)[-1]) from None


def _settings(study: Study, entry: Entry, scenario: str, swept: Mapping[str, Any], folder: Path) -> Settings:
    # A recipe's ranges are left out, as they would undo a sweep and a flat network cannot follow them.
    given = {"vary": {}, "validations": _VALIDATIONS} | study.settings | entry.settings
    given |= {"algorithm": entry.algorithm, "network": entry.network}
    recipe = shipped_recipe(scenario)
    for dotted, value in swept.items():
        section = dotted.partition(".")[0]  # Its other keys keep the values that they would have had.
        if section not in given:
            given[section] = settings_from(given, "settings", recipe, folder).model_dump().get(section)
        given[section] = copy.deepcopy(given[section])
        put(given, dotted, value, "settings")
    return settings_from(given, "settings", recipe, folder)


def _trainings(study: Study, settings: Settings, scenario: Scenario, path: Path) -> tuple[Task, ...]:
    check_trainable(scenario, settings)
    budget = study.budget
    job = Job(
        scenario=scenario,
        settings=settings,
        seed=0,
        steps=steps_within(budget.env_steps, scenario, settings) if budget.env_steps else budget.steps,
        seconds=budget.cpu_seconds,
        clock="cpu",
        command=f"muav-mec study {path.name}",
    )
    return tuple(Training(job.model_copy(update={"seed": seed}), study.evaluation) for seed in study.seeds)


def _scoring(study: Study, policy: str, scenario: Scenario, folder: Path) -> tuple[Scoring, str]:
    """A reference's task, and the conditions under which it plays."""
    if policy == CEILING:
        return Scoring(scenario, study.evaluation, policy), scenario.conditions()
    file, function = split_reference(policy)
    suffix = f":{function}" if function else ""
    path, seeds = folder / file, episode_seeds(0, 1)
    if not path.suffix:
        conditions = conditions_of(load_policy(policy, scenario, seeds))
        return Scoring(scenario, study.evaluation, policy), conditions
    conditions = conditions_of(load_policy(f"{path}{suffix}", scenario, seeds))
    if function:
        code = read_code(policy, folder)
        return Scoring(scenario, study.evaluation, code.reference, code=code), conditions
    content = read_limited(path, MAX_POLICY_BYTES)
    return Scoring(scenario, study.evaluation, path.name, content), conditions


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
