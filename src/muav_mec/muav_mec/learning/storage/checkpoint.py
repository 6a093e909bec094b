"""The checkpoint file: tensors and plain data, so that loading one never runs code."""

import math
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from muav_mec.config.schema import check_format, validate
from muav_mec.errors import InputError
from muav_mec.files import atomic_write
from muav_mec.learning.job import Job
from muav_mec.learning.networks.actor import Actor, make_actor, stored_inputs
from muav_mec.user_code import is_reference

CHECKPOINT_FORMAT = 1
CHECKPOINT_NAME = "checkpoint.pt"
_STORED_AS = {"behaviour_actors": "players"}

Weights = dict[str, Tensor]


@dataclass
class Checkpoint:
    """A run between two rounds."""

    job: Job
    learner: Weights
    optimiser: dict[str, Any]
    best: Weights  # The actor that validated best.
    best_score: float = -math.inf
    rounds: int = 0
    steps: int = 0
    env_steps: int = 0  # Slots played. Release 0.1.0 did not count them, so its runs go on from 0.
    seconds: float = 0.0
    # The actors that played the rounds now in replay. They play them again on resuming, which gives the
    # same replay as storing it would, in a thousandth of the space.
    behaviour_actors: list[Weights] = field(default_factory=list)
    history: list[dict[str, float]] = field(default_factory=list)  # One entry for each validation.

    def best_actor(self) -> Actor:
        return actor_from(self.best, self.job)

    def save(self, path: Path) -> None:
        content = {_STORED_AS.get(name, name): value for name, value in vars(self).items()}
        content |= {"format": CHECKPOINT_FORMAT, "job": self.job.model_dump(mode="json")}
        with atomic_write(path) as stream:
            torch.save(content, stream)


def snapshot(actor: Actor) -> Weights:
    return {name: tensor.detach().cpu().clone() for name, tensor in actor.state_dict().items()}


def actor_from(weights: Weights, job: Job) -> Actor:
    actor = make_actor(job.settings, job.scenario.devices.count, stored_inputs(weights))
    restore(actor, weights)
    return actor


def restore(module: nn.Module, weights: Weights) -> None:
    try:
        module.load_state_dict(weights)
    except RuntimeError:
        raise InputError(
            "the checkpoint's weights do not fit the network; it is corrupt, or was trained with other code"
        ) from None


def find_checkpoint(path: Path) -> Path:
    """A checkpoint file, or the one in a run's folder."""
    if path.is_dir():
        path = path / CHECKPOINT_NAME
    if not path.is_file():
        raise InputError(f"{path}: no such checkpoint; `muav-mec train --out DIR` leaves one in DIR")
    return path


def load_checkpoint(path: Path) -> Checkpoint:
    path = find_checkpoint(path)
    foreign = InputError(f"{path}: corrupt, or not a checkpoint of `muav-mec train`")
    try:
        content = torch.load(path, map_location="cpu", weights_only=True)
    except Exception:  # Damage can surface as nearly any error of the unpickler or the archive.
        raise foreign from None
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise foreign
    check_format(content["format"], [CHECKPOINT_FORMAT], f"{path}: checkpoint")
    content.setdefault("env_steps", 0)
    try:
        stored = {entry.name: content[_STORED_AS.get(entry.name, entry.name)] for entry in fields(Checkpoint)}
        stored["job"] = validate(Job, stored["job"], str(path))
        checkpoint = Checkpoint(**stored)
        if not is_reference(checkpoint.job.settings.network):
            checkpoint.best_actor()
    except (KeyError, RuntimeError, TypeError):
        raise foreign from None
    return checkpoint
