"""Rounds of play and updates. All chance comes from the seed and the round's number, so runs repeat."""

import time
from collections import deque
from collections.abc import Callable

import numpy as np
import torch

from muav_mec.errors import InputError
from muav_mec.learning.algorithms.musac import MuSac, MuSacWithoutModel
from muav_mec.learning.algorithms.ppo import Ppo
from muav_mec.learning.algorithms.td3 import Td3
from muav_mec.learning.job import Job
from muav_mec.learning.learner import Learner
from muav_mec.learning.own_algorithm import load_algorithm
from muav_mec.learning.randomisation import draw_scenario, scaled_batch
from muav_mec.learning.storage.checkpoint import Checkpoint, Weights, actor_from, snapshot
from muav_mec.learning.storage.replay import Transitions, play_round
from muav_mec.learning.torch_policy import TorchPolicy
from muav_mec.learning.validation import selection_score, validate_policy
from muav_mec.model.luck import Purpose, episode_seeds

_START, _PLAY, _UPDATE = range(3)
_LEARNERS: dict[str, Callable[..., Learner]] = {
    "mu-sac": MuSac,
    "mu-sac-no-priors": MuSac,  # It differs in its settings' mapping.
    "mu-sac-no-model": MuSacWithoutModel,
    "td3": Td3,
    "ppo": Ppo,
}


def fresh_checkpoint(job: Job) -> Checkpoint:
    _seed(job, 0, _START)
    learner = _learner(job, torch.device("cpu"))
    return Checkpoint(job, learner.state_dict(), learner.optimiser.state_dict(), snapshot(learner.actor))


class Trainer:
    """Carries a checkpoint forward. `tick` is called at every slot and step, and may raise to stop."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device, tick: Callable[[], None]) -> None:
        self.checkpoint, self._job, self._device, self._tick = checkpoint, checkpoint.job, device, tick
        self._learner = _learner(self._job, device)
        self._learner.load_state_dict(checkpoint.learner)
        self._learner.optimiser.load_state_dict(checkpoint.optimiser)
        self._replay: deque[Transitions] = deque(maxlen=self._job.settings.replay_rounds)
        for number, player in enumerate(checkpoint.players, checkpoint.rounds - len(checkpoint.players)):
            self._play(number, player)
        self._now_s = time.process_time if self._job.clock == "cpu" else time.monotonic
        self._started_s = self._now_s() - checkpoint.seconds

    def run_round(self) -> dict[str, float]:
        """Play, then update; return the last update's figures."""
        checkpoint, settings = self.checkpoint, self._job.settings
        if self._job.clock == "cpu":  # It stood still since the last round.
            self._started_s = self._now_s() - checkpoint.seconds
        checkpoint.players = [*checkpoint.players, snapshot(self._learner.actor)][-settings.replay_rounds :]
        self._play(checkpoint.rounds, checkpoint.players[-1])
        checkpoint.env_steps += len(self._replay[-1].reward)
        generator = _seed(self._job, checkpoint.rounds, _UPDATE)
        figures: dict[str, torch.Tensor] = {}
        for _ in range(settings.round_steps):
            checkpoint.seconds = self._now_s() - self._started_s
            progress = self._job.progress(checkpoint.steps, checkpoint.seconds)
            if progress >= 1:
                break
            played = self._replay[generator.integers(len(self._replay))]
            batch = played.sample(scaled_batch(settings.batch, played.scenario))
            figures |= self._learner.update(batch, checkpoint.steps, progress)
            checkpoint.steps += 1
            self._tick()
        checkpoint.rounds += 1
        checkpoint.learner = self._learner.state_dict()
        checkpoint.optimiser = self._learner.optimiser.state_dict()
        return {name: float(value.detach()) for name, value in figures.items()}

    def validate(self) -> dict[str, float]:
        """Score the actor on episodes that are never trained on, and keep it if it is the best so far."""
        checkpoint, actor = self.checkpoint, self._learner.actor
        figures = validate_policy(
            self._job.scenario, lambda scenario, _: TorchPolicy(scenario, actor), self._job.seed, self._tick
        )
        score = selection_score(figures, self._job.settings.network)
        if score >= checkpoint.best_score:
            checkpoint.best, checkpoint.best_score = snapshot(actor), score
        spent = {name: getattr(checkpoint, name) for name in ("env_steps", "steps", "seconds")}
        checkpoint.history.append(figures | spent)
        return figures

    def _play(self, number: int, player: Weights) -> None:
        job, actor = self._job, actor_from(player, self._job).to(self._device)
        scenario = draw_scenario(job.scenario, job.settings, _seed(job, number, _PLAY))
        count = scaled_batch(job.settings.episodes, scenario)
        seeds = episode_seeds(job.seed, count, Purpose.TRAINING, number * job.settings.episodes)
        played = play_round(actor, self._learner.record, scenario, job.settings, seeds, self._tick)
        self._replay.append(self._learner.review(played))


def _learner(job: Job, device: torch.device) -> Learner:
    name = job.settings.algorithm
    kind = _LEARNERS.get(name) or load_algorithm(name, job.code)
    if not (isinstance(kind, type) and issubclass(kind, Learner)):
        raise InputError(f"{name}: derive the class from muav_mec.learning.learner.Learner")
    return kind(job.settings, job.scenario, device)  # type: ignore[call-arg]


def _seed(job: Job, number: int, phase: int) -> np.random.Generator:
    generator = np.random.default_rng([job.seed, number, phase])
    torch.manual_seed(int(generator.integers(2**62)))
    return generator
