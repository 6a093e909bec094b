"""What a run is asked to do. It is stored in the checkpoint, and in the metadata of the policy."""

import shlex
from pathlib import Path

from pydantic import Field

from muav_mec.learning.curriculum import check_trainable
from muav_mec.learning.settings import Settings, default_settings, load_settings
from muav_mec.model.scenario import Scenario, load_scenario
from muav_mec.model.schema import Section, validate


class Job(Section):
    scenario: Scenario
    settings: Settings
    seed: int = Field(ge=0)
    steps: int | None = Field(ge=0)  # The run ends at whichever of these two budgets is spent first.
    seconds: float | None = Field(gt=0)
    command: str

    def progress(self, steps: int, seconds: float) -> float:
        """From 0 to 1."""
        budgets = ((steps, self.steps), (seconds, self.seconds))
        return max(
            1.0 if spent >= budget else spent / budget for spent, budget in budgets if budget is not None
        )


def make_job(
    scenario: str = "paper",
    seed: int = 0,
    *,
    settings: Path | None = None,
    steps: int | None = None,
    seconds: float | None = None,
) -> Job:
    """Read and check everything that a run needs. With no budget given, the settings' steps are taken."""
    # File names only: a policy is passed around, and should not tell where its author keeps things.
    options = {"scenario": Path(scenario).name, "seed": seed, "settings": settings and settings.name}
    options |= {"steps": steps, "seconds": seconds}
    words = [
        word for name, value in options.items() if value is not None for word in (f"--{name}", str(value))
    ]
    recipe = load_settings(settings) if settings else default_settings(scenario)
    fields = {
        "scenario": load_scenario(scenario),
        "settings": recipe,
        "seed": seed,
        "steps": recipe.steps if steps is None and seconds is None else steps,
        "seconds": seconds,
        "command": shlex.join(["muav-mec", "train", *words, "--out", "DIR"]),
    }
    job = validate(Job, fields, "options")
    check_trainable(job.scenario, job.settings)
    return job
