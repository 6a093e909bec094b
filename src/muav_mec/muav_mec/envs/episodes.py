"""What the three environments share: a batch of episodes, seen and steered through vectors."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box

from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import validate
from muav_mec.envs.picture import picture
from muav_mec.errors import InputError
from muav_mec.model.arrays import Array
from muav_mec.model.luck import episode_seeds
from muav_mec.model.records import Outcome, State
from muav_mec.model.scenario import load_scenario
from muav_mec.policy.features import BY_FORMAT, FEATURE_SETS, LIMIT, featurise, to_vector, vector_size
from muav_mec.policy.mappings import action_size, allocate, find_mapping, to_proposal
from muav_mec.policy.objective import Objective
from muav_mec.policy.observation import needed_format, observe
from muav_mec.study.metrics import MetricsAccumulator
from muav_mec.study.rollout import Rollout

RENDERING: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 25}


class Episodes:
    """`count` episodes in step. Observations and actions have one row for each UAV of each episode."""

    def __init__(
        self,
        count: int,
        scenario: str | Path | Scenario = "paper",
        overrides: Mapping[str, Any] | None = None,
        mapping: str = "weights",
        reward: str | Mapping[str, float] | Objective = "objective",
        render_mode: str | None = None,
    ) -> None:
        if count < 1:
            raise InputError(f"num_envs: give 1 or more, not {count}")
        if render_mode not in (None, *RENDERING["render_modes"]):
            raise InputError(f"render_mode: there is no {render_mode!r}; give rgb_array or leave it out")
        find_mapping(mapping)
        scenario = scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
        self.scenario = scenario.updated(overrides or {}, "overrides")
        self._count, self._mapping, self._objective = count, mapping, _objective(reward)
        self._seed: int | None = None  # Drawn at the first reset, so that unseeded copies differ.
        self._format = needed_format(self.scenario)
        self._played, self.running, self.render_mode = 0, False, render_mode
        self._mean = np.full(self.scenario.devices.count, 1 / self.scenario.devices.count, np.float32)

    @classmethod
    def of(cls, count: int, *arguments: Any, **options: Any) -> "Episodes":
        """The arguments may also come as one mapping, which is how RLlib gives them."""
        if len(arguments) == 1 and isinstance(arguments[0], Mapping):
            return cls(count, **arguments[0], **options)
        return cls(count, *arguments, **options)

    @property
    def state(self) -> State:
        """The world in SI units, with the true gains."""
        if not self._played:
            raise ResetNeeded("no episode has started; call reset")
        return self._rollout.truth

    def spaces(self, rows: int) -> tuple[Box, Box]:
        """Of the observations and the actions of so many UAVs, one after another."""
        devices, features = self.scenario.devices.count, len(FEATURE_SETS[BY_FORMAT[self._format]].features)
        seen, chosen = vector_size(devices, features, self._format), action_size(devices, self._format)
        return Box(-LIMIT, LIMIT, (rows * seen,)), Box(-1, 1, (rows * chosen,))

    def reset(self, seed: int | None) -> Array:
        """Start the episodes that `evaluate` plays first for this seed; with no seed, the next ones."""
        if seed is not None or self._seed is None:
            self._seed = int(np.random.default_rng().integers(2**63) if seed is None else seed)
            self._played = 0
        seeds = episode_seeds(self._seed, self._count, first=self._played)
        self._rollout = Rollout(self.scenario, seeds, leases=self.scenario.control.coordination == "lease")
        self._played, self.running = self._played + self._count, True
        return self._observe()

    def forget_seed(self) -> None:
        self._seed = None

    def step(self, actions: Any, shape: tuple[int, ...] | None) -> tuple[Array, Array, dict[str, Array]]:
        """Observations, rewards [episode] and the slot's `info`, whose values have a row for each episode."""
        if not self.running:
            raise ResetNeeded("no episode is running; call reset")
        try:
            actions = np.asarray(actions, np.float32, order="C")
        except (TypeError, ValueError):
            raise InputError(f"the action must be numbers of shape {shape}") from None
        if actions.shape != shape:
            raise InputError(f"the action has shape {actions.shape}; it must be {shape}")
        if math.isnan(np.vdot(actions, actions)):
            raise InputError("the action holds NaN; give numbers in [-1, 1]")
        return self._play(actions)

    def _play(self, actions: Array) -> tuple[Array, Array, dict[str, Array]]:
        scenario, state, seen = self.scenario, self._rollout.state, self._observation
        proposal = to_proposal(actions.reshape(len(seen.own), -1), seen, self._mapping)
        outcome = self._rollout.step(allocate(scenario, state, proposal, self._mapping), proposal.bid)
        reward = outcome.reward
        if self._objective:
            reward = self._objective.rewards(scenario, state, outcome).dot(self._mean)
        self.running = not self._rollout.done
        info = {
            "latency_s": outcome.latency_s,
            "success": outcome.success,
            "device_energy_j": outcome.device_energy_j,
            "uav_energy_j": outcome.uav_energy_j,
        }
        return self._observe(), reward, info if self.running else info | self._metrics(outcome)

    def frames(self) -> tuple[Array, ...] | None:
        """A picture of each episode, if there is a `render_mode`."""
        if not self.render_mode:
            return None
        return tuple(picture(self.scenario, self.state, episode) for episode in range(self._count))

    def _observe(self) -> Array:
        self._observation = observe(self.scenario, self._rollout.state, format=self._format)
        rows: Array = to_vector(featurise(self._observation))
        return rows

    def _metrics(self, last: Outcome) -> dict[str, Array]:
        metrics = MetricsAccumulator(self.scenario, self._count)
        metrics.add(last)
        return {name: values for name, values in metrics.every_episode.items() if name != "reward"}


def of_first(info: dict[str, Array]) -> dict[str, Any]:
    """The first episode's part of an `info`."""
    return {name: values[0] if values.ndim > 1 else values.item(0) for name, values in info.items()}


def _objective(reward: str | Mapping[str, float] | Objective) -> Objective | None:
    if reward == "paper":
        return None
    if isinstance(reward, str) and reward != "objective":
        raise InputError(f"reward: there is no {reward!r}; give objective, paper or the objective's weights")
    return validate(Objective, {} if isinstance(reward, str) else reward, "reward")
