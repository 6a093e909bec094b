"""What a run is asked to do. It is stored in the checkpoint, and in the metadata of the policy."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import Section, read_yaml, validate
from muav_mec.learning.provenance import public_command
from muav_mec.learning.randomisation import check_trainable
from muav_mec.learning.settings import Settings, settings_from, shipped_recipe
from muav_mec.model.scenario import load_scenario
from muav_mec.user_code import is_reference


class Job(Section):
    scenario: Scenario
    settings: Settings
    seed: int = Field(ge=0)
    steps: int | None = Field(ge=0)  # The run ends at whichever of these two budgets is spent first.
    seconds: float | None = Field(gt=0)
    clock: Literal["wall", "cpu"] = "wall"  # cpu: the process's own time, spent on rollouts and updates.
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
    overrides: Sequence[str] = (),
    algorithm: str | None = None,
    network: str | None = None,
    clock: str | None = None,
) -> Job:
    """Read and check everything that a run needs. With no budget given, the settings' steps are taken."""
    chosen = {name: value for name, value in (("algorithm", algorithm), ("network", network)) if value}
    # File names only: a policy is passed around, and should not tell where its author keeps things.
    options: list[tuple[str, object]] = [("scenario", Path(scenario).name)]
    options += [*(("set", override) for override in overrides)]
    options += [(name, Path(value).name) for name, value in chosen.items()]
    options += [("seed", seed), ("settings", settings and settings.name)]
    options += [("steps", steps), ("seconds", seconds), ("clock", clock)]
    argv = [word for name, value in options if value is not None for word in (f"--{name}", str(value))]
    # An option's file is found from the working folder, and not from that of the settings.
    chosen = {
        name: str(Path(value).absolute()) if is_reference(value) else value for name, value in chosen.items()
    }
    if settings:
        given = read_yaml(settings)
        given = given | chosen if isinstance(given, dict) else given
        recipe = settings_from(given, str(settings), folder=settings.parent)
    else:
        recipe = settings_from(chosen, "options", shipped_recipe(scenario))
    loaded = load_scenario(scenario, overrides)
    fields = {
        "scenario": loaded,
        "settings": recipe.suited_to(loaded),
        "seed": seed,
        "steps": recipe.steps if steps is None and seconds is None else steps,
        "seconds": seconds,
        "clock": clock or "wall",
        "command": public_command(shlex.join(["muav-mec", "train", *argv, "--out", "DIR"])),
    }
    job = validate(Job, fields, "options")
    check_trainable(job.scenario, job.settings)
    return job
