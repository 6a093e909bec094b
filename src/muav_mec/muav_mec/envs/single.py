"""The whole fleet as one Gymnasium agent."""

from typing import Any

import gymnasium

from muav_mec.envs.episodes import RENDERING, Episodes, of_first
from muav_mec.model.arrays import Array


class FleetEnv(gymnasium.Env[Array, Array]):
    """Takes the arguments of `Episodes`. Observations and actions are the UAVs' own, one after another."""

    metadata = RENDERING.copy()

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self.episodes = Episodes.of(1, *arguments, **options)
        self.render_mode = self.episodes.render_mode
        self.observation_space, self.action_space = self.episodes.spaces(self.episodes.scenario.uavs.count)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        return self.episodes.reset(seed).reshape(-1), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        rows, reward, info = self.episodes.step(action, self.action_space.shape)
        return rows.reshape(-1), reward.item(), False, not self.episodes.running, of_first(info)

    def render(self) -> Array | None:
        frames = self.episodes.frames()
        return frames[0] if frames else None
