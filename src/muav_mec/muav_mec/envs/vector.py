"""Many `FleetEnv` in one batch of the simulator."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from muav_mec.envs.episodes import RENDERING, Episodes
from muav_mec.model.arrays import Array


class FleetVectorEnv(VectorEnv[Array, Array, Array]):
    """Takes the arguments of `Episodes`. All episodes end together, and the step after that resets them."""

    metadata = RENDERING | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(self, num_envs: int, *arguments: Any, **options: Any) -> None:
        self.num_envs, self.episodes = num_envs, Episodes.of(num_envs, *arguments, **options)
        self.render_mode = self.episodes.render_mode
        spaces = self.episodes.spaces(self.episodes.scenario.uavs.count)
        self.single_observation_space, self.single_action_space = spaces
        self.observation_space, self.action_space = (batch_space(space, num_envs) for space in spaces)
        self._ended = False

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._ended = False
        return self.episodes.reset(seed).reshape(self.num_envs, -1), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if self._ended:
            rows, info = self.reset()
            rewards = np.zeros(self.num_envs, np.float32)
        else:
            rows, rewards, info = self.episodes.step(actions, self.action_space.shape)
            info |= {f"_{name}": np.ones(self.num_envs, bool) for name in info}
            self._ended = not self.episodes.running
        terminated, truncated = np.zeros(self.num_envs, bool), np.full(self.num_envs, self._ended)
        return rows.reshape(self.num_envs, -1), rewards, terminated, truncated, info

    def render(self) -> tuple[Any, ...] | None:
        return self.episodes.frames()
