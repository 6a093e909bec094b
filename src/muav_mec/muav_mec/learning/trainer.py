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
from muav_mec.learning.networks.actor import stored_inputs
from muav_mec.learning.randomisation import draw_scenario, scaled_batch
from muav_mec.learning.storage.checkpoint import Checkpoint, Weights, actor_from, restore, snapshot
from muav_mec.learning.storage.replay import Transitions, play_round
from muav_mec.learning.torch_policy import TorchPolicy
from muav_mec.learning.validation import selection_score, validate_policy, validation_cases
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
        if self._learner.actor.feature_count != len(stored_inputs(checkpoint.best).recipe.offset):
            raise InputError(
                "this run was begun with other features; it can be exported, but train anew to go on"
            )
        restore(self._learner, checkpoint.learner)
        self._learner.optimiser.load_state_dict(checkpoint.optimiser)
        self._kept_rounds = 1 if self._learner.on_policy else self._job.settings.replay_rounds
        self._replay: deque[Transitions] = deque(maxlen=self._kept_rounds)
        for number, weights in enumerate(
            checkpoint.behaviour_actors, checkpoint.rounds - len(checkpoint.behaviour_actors)
        ):
            self._play(number, weights)
        self._now_s = time.process_time if self._job.clock == "cpu" else time.monotonic
        self._started_s = self._now_s() - checkpoint.seconds

    def run_round(self) -> dict[str, float]:
        """Play, then update; return the last update's metrics."""
        checkpoint, settings = self.checkpoint, self._job.settings
        if self._job.clock == "cpu":  # It stood still since the last round.
            self._started_s = self._now_s() - checkpoint.seconds
        checkpoint.behaviour_actors = [*checkpoint.behaviour_actors, snapshot(self._learner.actor)][
            -self._kept_rounds :
        ]
        self._play(checkpoint.rounds, checkpoint.behaviour_actors[-1])
        checkpoint.env_steps += len(self._replay[-1].reward)
        generator = _seed(self._job, checkpoint.rounds, _UPDATE)
        metrics: dict[str, torch.Tensor] = {}
        for _ in range(settings.round_steps):
            checkpoint.seconds = self._now_s() - self._started_s
            progress = self._job.progress(checkpoint.steps, checkpoint.seconds)
            if progress >= 1:
                break
            played = self._replay[generator.integers(len(self._replay))]
            batch = played.sample(scaled_batch(settings.batch, played.scenario))
            metrics |= self._learner.update(batch, checkpoint.steps, progress)
            checkpoint.steps += 1
            self._tick()
        checkpoint.rounds += 1
        checkpoint.learner = self._learner.state_dict()
        checkpoint.optimiser = self._learner.optimiser.state_dict()
        return {name: float(value.detach()) for name, value in metrics.items()}

    def validate(self) -> dict[str, float]:
        """Score the actor on episodes that are never trained on, and keep it if it is the best so far."""
        checkpoint, actor = self.checkpoint, self._learner.actor
        settings, seed = self._job.settings, self._job.seed
        objective = None if settings.objective.is_success_alone else settings.objective
        scores = [
            validate_policy(
                case, lambda each, _: TorchPolicy(each, actor), seed, self._tick, episodes, objective
            )
            for case, episodes in validation_cases(self._job.scenario, settings)
        ]
        metrics = {name: float(np.mean([each[name] for each in scores])) for name in scores[0]}
        score = selection_score(metrics, settings.network)
        if score >= checkpoint.best_score:
            checkpoint.best, checkpoint.best_score = snapshot(actor), score
        spent = {name: getattr(checkpoint, name) for name in ("env_steps", "steps", "seconds")}
        checkpoint.history.append(metrics | spent)
        return metrics

    def _play(self, number: int, weights: Weights) -> None:
        job, actor = self._job, actor_from(weights, self._job).to(self._device)
        scenario = draw_scenario(job.scenario, job.settings, _seed(job, number, _PLAY))
        count = scaled_batch(job.settings.episodes, scenario)
        seeds = episode_seeds(job.seed, count, Purpose.TRAINING, number * job.settings.episodes)
        played = play_round(actor, self._learner.record, scenario, job.settings, seeds, self._tick)
        self._replay.append(self._learner.review(played))


def _learner(job: Job, device: torch.device) -> Learner:
    job.settings.check_code()
    name = job.settings.algorithm
    kind = _LEARNERS.get(name) or job.settings.load("algorithm")
    if not (isinstance(kind, type) and issubclass(kind, Learner)):
        raise InputError(f"{name}: derive the class from muav_mec.learning.learner.Learner")
    return kind(job.settings, job.scenario, device)  # type: ignore[call-arg]


def _seed(job: Job, number: int, phase: int) -> np.random.Generator:
    generator = np.random.default_rng([job.seed, number, phase])
    torch.manual_seed(int(generator.integers(2**62)))
    return generator
