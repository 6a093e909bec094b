"""Rounds of play and updates. All chance comes from the seed and the round's number, so runs repeat."""

import time
from collections import deque
from collections.abc import Callable

import numpy as np
import torch

from muav_mec.learning.checkpoint import Checkpoint, Weights, actor_from, snapshot
from muav_mec.learning.curriculum import compress, draw_scenario
from muav_mec.learning.job import Job
from muav_mec.learning.musac import MuSac
from muav_mec.learning.replay import Transitions, play_round
from muav_mec.learning.torch_policy import TorchPolicy
from muav_mec.model.luck import Purpose, episode_seeds
from muav_mec.model.scenario import Scenario
from muav_mec.study.evaluation import evaluate

_USUAL_PAIRS = 200  # With more (UAV, device) pairs than this, batches shrink to keep a step's cost level.
_VALIDATION_EPISODES, _VALIDATION_SLOTS = 48, 80
_START, _PLAY, _UPDATE = range(3)


def fresh_checkpoint(job: Job) -> Checkpoint:
    _seed(job, 0, _START)
    learner = MuSac(job.settings, torch.device("cpu"))
    return Checkpoint(job, learner.state_dict(), learner.optimiser.state_dict(), snapshot(learner.actor))


class Trainer:
    """Carries a checkpoint forward. `tick` is called at every slot and step, and may raise to stop."""

    def __init__(self, checkpoint: Checkpoint, device: torch.device, tick: Callable[[], None]) -> None:
        self.checkpoint, self._job, self._device, self._tick = checkpoint, checkpoint.job, device, tick
        self._learner = MuSac(self._job.settings, device)
        self._learner.load_state_dict(checkpoint.learner)
        self._learner.optimiser.load_state_dict(checkpoint.optimiser)
        self._replay: deque[Transitions] = deque(maxlen=self._job.settings.replay_rounds)
        for number, player in enumerate(checkpoint.players, checkpoint.rounds - len(checkpoint.players)):
            self._play(number, player)
        self._started_s = time.monotonic() - checkpoint.seconds

    def run_round(self) -> dict[str, float]:
        """Play, then update; return the last update's figures."""
        checkpoint, settings = self.checkpoint, self._job.settings
        checkpoint.players = [*checkpoint.players, snapshot(self._learner.actor)][-settings.replay_rounds :]
        self._play(checkpoint.rounds, checkpoint.players[-1])
        generator, figures = _seed(self._job, checkpoint.rounds, _UPDATE), {}
        for _ in range(settings.round_steps):
            checkpoint.seconds = time.monotonic() - self._started_s
            progress = self._job.progress(checkpoint.steps, checkpoint.seconds)
            if progress >= 1:
                break
            played = self._replay[generator.integers(len(self._replay))]
            figures = self._learner.update(played.sample(_fitted(settings.batch, played.scenario)), progress)
            checkpoint.steps += 1
            self._tick()
        checkpoint.rounds += 1
        checkpoint.learner = self._learner.state_dict()
        checkpoint.optimiser = self._learner.optimiser.state_dict()
        return {name: float(value) for name, value in figures.items()}

    def validate(self) -> dict[str, float]:
        """Score the actor on episodes that are never trained on, and keep it if it is the best so far."""
        checkpoint, actor = self.checkpoint, self._learner.actor
        scenario = compress(self._job.scenario, _VALIDATION_SLOTS)
        tally = evaluate(
            scenario, lambda *_: TorchPolicy(scenario, actor), _fitted(_VALIDATION_EPISODES, scenario),
            self._job.seed, on_slots=lambda _: self._tick(), purpose=Purpose.VALIDATION,
        )  # fmt: skip
        figures = {name: float(values.mean()) for name, values in tally.per_episode.items()}
        figures["reward"] /= scenario.slots
        score = figures["success_rate"] * figures["jain"]
        if score >= checkpoint.best_score:
            checkpoint.best, checkpoint.best_score = snapshot(actor), score
        checkpoint.history.append(figures | {"steps": checkpoint.steps, "seconds": checkpoint.seconds})
        return figures

    def _play(self, number: int, player: Weights) -> None:
        job, actor = self._job, actor_from(player, self._job).to(self._device)
        scenario = draw_scenario(job.scenario, job.settings, _seed(job, number, _PLAY))
        count = _fitted(job.settings.episodes, scenario)
        seeds = episode_seeds(job.seed, count, Purpose.TRAINING, number * job.settings.episodes)
        self._replay.append(play_round(actor, scenario, job.settings, seeds, self._tick))


def _fitted(count: int, scenario: Scenario) -> int:
    pairs = scenario.uavs.count * scenario.devices.count
    return max(1, min(count, count * _USUAL_PAIRS // pairs))


def _seed(job: Job, number: int, phase: int) -> np.random.Generator:
    generator = np.random.default_rng([job.seed, number, phase])
    torch.manual_seed(int(generator.integers(2**62)))
    return generator
