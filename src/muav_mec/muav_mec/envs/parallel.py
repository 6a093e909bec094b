"""Each UAV as a PettingZoo agent, with its own view and the fleet's reward."""

from collections.abc import Mapping
from typing import Any

from gymnasium.spaces import Box
from pettingzoo import ParallelEnv

from muav_mec.envs.episodes import RENDERING, Episodes, of_first
from muav_mec.errors import InputError
from muav_mec.model.arrays import Array

_ByAgent = dict[str, Any]


class FleetParallelEnv(ParallelEnv):  # type: ignore[misc]
    """Takes the arguments of `Episodes`. An agent sees what its UAV does, and `state` is all of it."""

    metadata = RENDERING | {"name": "muav_mec_fleet_v0"}

    def __init__(self, *arguments: Any, **options: Any) -> None:
        self.episodes = Episodes.of(1, *arguments, **options)
        self.render_mode = self.episodes.render_mode
        self.possible_agents = [f"uav_{uav}" for uav in range(self.episodes.scenario.uavs.count)]
        self.agents: list[str] = []
        self._spaces = {agent: self.episodes.spaces(1) for agent in self.possible_agents}
        self.state_space = self.episodes.spaces(len(self.possible_agents))[0]

    def __setstate__(self, state: dict[str, Any]) -> None:
        """SuperSuit makes a batch out of copies and seeds none, so they would all play the same episodes."""
        self.__dict__ = state
        self.episodes.forget_seed()

    def observation_space(self, agent: str) -> Box:
        return self._spaces[agent][0]

    def action_space(self, agent: str) -> Box:
        return self._spaces[agent][1]

    def reset(self, seed: int | None = None, options: _ByAgent | None = None) -> tuple[_ByAgent, _ByAgent]:
        self._rows, self.agents = self.episodes.reset(seed), list(self.possible_agents)
        return dict(zip(self.agents, self._rows, strict=True)), {agent: {} for agent in self.agents}

    def step(self, actions: Mapping[str, Array]) -> tuple[_ByAgent, _ByAgent, _ByAgent, _ByAgent, _ByAgent]:
        agents = self.agents
        if missing := [agent for agent in agents if agent not in actions]:
            raise InputError(f"the actions lack {', '.join(missing)}; give one for each agent")
        shape = (len(agents), *self.action_space(self.possible_agents[0]).shape)
        self._rows, reward, info = self.episodes.step([actions[agent] for agent in agents], shape)
        self.agents = agents if self.episodes.running else []
        return (
            dict(zip(agents, self._rows, strict=True)),
            dict.fromkeys(agents, reward.item()),
            dict.fromkeys(agents, False),
            dict.fromkeys(agents, not self.agents),
            {agent: of_first(info) for agent in agents},
        )

    def state(self) -> Array:
        return self._rows.reshape(-1)

    def render(self) -> Array | None:
        frames = self.episodes.frames()
        return frames[0] if frames else None
