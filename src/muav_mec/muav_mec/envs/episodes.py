"""What the three environments share: a batch of episodes, seen and steered through vectors."""

from collections.abc import Callable, Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box

from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import validate
from muav_mec.envs.transition import Rules, Step
from muav_mec.errors import InputError
from muav_mec.model.arrays import Array
from muav_mec.model.luck import episode_seeds
from muav_mec.model.metrics import episode_metrics
from muav_mec.model.records import State
from muav_mec.model.scenario import load_scenario
from muav_mec.model.simulator import Simulator
from muav_mec.policy.features import LIMIT, vector_size
from muav_mec.policy.mappings import action_size, find_mapping
from muav_mec.policy.objective import Objective


class Episodes:
    """`count` episodes in step. Observations and actions have one row for each UAV of each episode."""

    def __init__(
        self,
        count: int,
        scenario: str | Path | Scenario = "paper",
        overrides: Mapping[str, Any] | None = None,
        mapping: str = "weights",
        reward: str | Mapping[str, float] | Objective = "objective",
        jit: bool | None = None,
        render_mode: None = None,
    ) -> None:
        if count < 1:
            raise InputError(f"num_envs: give 1 or more, not {count}")
        if render_mode is not None:
            raise InputError("render_mode: the environments do not draw; leave it out")
        if jit and not find_spec("jax"):
            raise InputError("jit: needs JAX; in a clone, pip install '.[envs]', or leave it out")
        find_mapping(mapping)
        scenario = scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
        self.scenario = scenario.updated(overrides or {}, "overrides")
        self._count, self._rules = count, Rules(self.scenario, mapping, _objective(reward))
        self._jit = bool(find_spec("jax")) if jit is None else jit
        self._seed, self._played = int(np.random.default_rng().integers(2**63)), 0
        self._slots_left = 0
        self._step: Callable[..., Step] | None = None

    @property
    def running(self) -> bool:
        return self._slots_left > 0

    @property
    def state(self) -> State:
        """The world in SI units, as NumPy arrays to read."""
        return State._make(map(np.asarray, self._state))._replace(slot=self.scenario.slots - self._slots_left)

    def spaces(self, rows: int) -> tuple[Box, Box]:
        """Of the observations and the actions of so many UAVs, one after another."""
        devices = self.scenario.devices.count
        return Box(-LIMIT, LIMIT, (rows * vector_size(devices),)), Box(-1, 1, (rows * action_size(devices),))

    def reset(self, seed: int | None) -> Array:
        """Start the episodes that `evaluate` plays first for this seed; with no seed, the next ones."""
        if seed is not None:
            self._seed, self._played = int(seed), 0
        simulator = Simulator(self.scenario, episode_seeds(self._seed, self._count, first=self._played))
        self._played += self._count
        self._state, self._luck, self._slots_left = simulator.state, simulator.luck, self.scenario.slots
        return self._rules.see(self._state)

    def step(self, actions: Any, shape: tuple[int, ...] | None) -> tuple[Array, Array, dict[str, Array]]:
        """Observations, rewards [episode] and, after the last slot, the episodes' figures."""
        if not self.running:
            raise ResetNeeded("no episode is running; call reset")
        try:
            actions = np.asarray(actions, np.float32)
        except (TypeError, ValueError):
            raise InputError(f"the action must be numbers of shape {shape}") from None
        if actions.shape != shape:
            raise InputError(f"the action has shape {actions.shape}; it must be {shape}")
        if np.isnan(actions.max()):
            raise InputError("the action holds NaN; give numbers in [-1, 1]")
        self._step = self._step or self._stepper()
        self._state, rows, reward, jain = self._step(self._state, actions, self._luck.draw())
        self._slots_left -= 1
        return np.array(rows), np.array(reward, np.float32), {} if self.running else self._figures(jain)

    def __getstate__(self) -> dict[str, Any]:
        """A compiled function cannot be pickled, so a copy looks it up again."""
        return vars(self) | ({"_state": self.state, "_step": None} if self._played else {})

    def _stepper(self) -> Callable[..., Step]:
        if not self._jit:
            return self._rules.step
        from muav_mec.envs.compiled import compiled_step  # Not before a step, so that a fork can come first.

        return compiled_step(self._rules)

    def _figures(self, jain: Array) -> dict[str, Array]:
        state = self.state
        return episode_metrics(state.success_rate, state.slot - state.idle_slots, np.asarray(jain))


def _objective(reward: str | Mapping[str, float] | Objective) -> Objective | None:
    if reward == "paper":
        return None
    if isinstance(reward, str) and reward != "objective":
        raise InputError(f"reward: there is no {reward!r}; give objective, paper or the objective's weights")
    return validate(Objective, {} if isinstance(reward, str) else reward, "reward")
