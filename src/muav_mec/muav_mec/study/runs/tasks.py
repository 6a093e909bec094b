"""The units of a study's work. Each holds all that it needs, so any machine can do it."""

import hashlib
import json
import re
import tempfile
from dataclasses import dataclass
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field

from muav_mec.config.scenario import FORMAT_1_DEFAULTS, Scenario
from muav_mec.config.schema import Format, Section, peek, put, take
from muav_mec.learning.job import Job
from muav_mec.learning.validation import validate_policy
from muav_mec.policy.function_policy import load_function
from muav_mec.study.ceiling import ceiling
from muav_mec.study.comparison import ci95, with_intervals
from muav_mec.study.evaluation import PolicySource, evaluate
from muav_mec.study.runs.study_file import CEILING, Evaluation
from muav_mec.user_code import Code


class Result(Section):
    model_config = ConfigDict(populate_by_name=True)

    format: Format = 1
    # As `evaluate --json` gives them. Format 1 stores them under the key "figures".
    metrics: dict[str, float | None] = Field(alias="figures")
    history: tuple[dict[str, float], ...] = ()  # A run's validations; a reference policy has one.


@dataclass(frozen=True)
class Training:
    """Train, export, and score the exported file."""

    job: Job
    evaluation: Evaluation

    @cached_property
    def name(self) -> str:
        job, settings = self.job, self.job.settings
        return _name(
            f"{settings.algorithm.rpartition(':')[2]}-{settings.network.rpartition(':')[2]}-seed{job.seed}",
            job.model_dump(mode="json", exclude={"command"}, exclude_defaults=True)
            | {"scenario": _changed_keys(job.scenario)},
            "\n".join(decode_source(code.content) for code in settings.code),
            self.evaluation.model_dump(),
        )

    def perform(self, folder: Path, device: str) -> Result:
        from muav_mec.learning.runner import POLICY_NAME, train
        from muav_mec.learning.storage.checkpoint import CHECKPOINT_NAME, load_checkpoint

        train(self.job, folder, resume=(folder / CHECKPOINT_NAME).exists(), device=device)
        metrics = _score(self.job.scenario, str(folder / POLICY_NAME), self.evaluation)
        return Result(metrics=metrics, history=tuple(load_checkpoint(folder).history))


@dataclass(frozen=True)
class Scoring:
    """Score a policy that does not learn, or find the ceiling."""

    scenario: Scenario
    evaluation: Evaluation
    policy: str  # A name; or a file's name, with any :function after it.
    onnx: bytes | None = None  # The content of an ONNX file.
    code: Code | None = None

    @cached_property
    def name(self) -> str:
        content = self.code.content if self.code else self.onnx
        return _name(
            self.policy,
            _changed_keys(self.scenario),
            content and hashlib.sha256(content).hexdigest(),
            self.evaluation.model_dump(),
        )

    def perform(self, folder: Path, device: str) -> Result:
        scenario, evaluation, code = self.scenario, self.evaluation, self.code
        if self.policy == CEILING:
            bound = ceiling(scenario, evaluation.episodes, evaluation.seed)
            return Result(metrics={"success_rate": float(bound.mean()), "success_rate_ci95": ci95(bound)})
        with tempfile.TemporaryDirectory() as scratch:
            policy: PolicySource = (lambda each, _: load_function(each, code)) if code else self.policy
            if self.onnx:
                policy = Path(scratch, self.policy)
                policy.write_bytes(self.onnx)
            validation = validate_policy(scenario, policy, evaluation.seed)
            return Result(metrics=_score(scenario, policy, evaluation), history=(validation,))


Task = Training | Scoring


def _score(scenario: Scenario, policy: PolicySource, evaluation: Evaluation) -> dict[str, float | None]:
    return with_intervals(evaluate(scenario, policy, evaluation.episodes, evaluation.seed))


def _changed_keys(scenario: Scenario) -> dict[str, Any]:
    """The keys that differ from their format's defaults, so that a new key or format renames no run."""
    changed = scenario.model_dump(mode="json", exclude_defaults=True)
    if scenario.format != 1:
        return changed | {"format": scenario.format}
    values = scenario.model_dump(mode="json")
    for dotted, default in (FORMAT_1_DEFAULTS | {"format": 1}).items():
        take(changed, dotted)
        if (value := peek(values, dotted)) != default:
            put(changed, dotted, value, "scenario")
    return {key: value for key, value in changed.items() if value != {}}


def _name(label: str, *content: object) -> str:
    """A file name that changes with anything that changes the result."""
    digest = hashlib.sha256(json.dumps([label, content], sort_keys=True).encode()).hexdigest()
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', label).strip('-')[:60] or 'run'}-{digest[:12]}"
