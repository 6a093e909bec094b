"""What training and the environments reward. Unlike the paper's reward, it has a term for success."""

from typing import Self

import numpy as np
from pydantic import Field, model_validator

from muav_mec.allocation import fairness
from muav_mec.compiled import kernel
from muav_mec.config.scenario import Scenario
from muav_mec.config.schema import Section
from muav_mec.errors import InputError
from muav_mec.model.arrays import Bools2, Floats1, Floats2
from muav_mec.model.records import WAITED_S, Outcome, State
from muav_mec.user_code import Code, is_reference, read_code, reported, run_once


class Objective(Section):
    """A success earns its device's worth times (1 + latency * share of the deadline left). Energy costs."""

    fairness: float = Field(2.0, ge=0, le=100)  # Worth is exp(-fairness * the device's lead in success rate).
    latency: float = Field(0.05, ge=0, le=100)
    out_of_area: float = Field(0.1, ge=0, le=100)  # Cost to each device if all UAVs are held at the edge.
    device_energy_per_j: float = Field(0.0, ge=0, le=1e9)  # Cost to a device of each joule that it spends.
    # Cost to each device of each watt of the UAVs' mean power. Training's long slots keep a power as it is.
    uav_power_per_w: float = Field(0.0, ge=0, le=100)
    function: str | None = None  # FILE.py:NAME, which is given the rewards above and returns its own.
    options: dict[str, float] = Field(default_factory=dict)  # Its keyword arguments.
    _code: Code | None = None

    @property
    def is_success_alone(self) -> bool:
        """Whether success and fairness are all that there is to gain."""
        return not (self.device_energy_per_j or self.uav_power_per_w or self.function)

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.function is not None and not is_reference(self.function):
            raise ValueError(f"function: give FILE.py:NAME, not {self.function!r:.60}")
        if self.options and not self.function:
            raise ValueError("options: only a function of your own reads them; remove them")
        return self

    def with_code(self, code: Code) -> Self:
        """A copy whose function has been read already."""
        objective = self.model_copy(update={"function": code.reference})
        objective._code = code
        return objective

    def rewards(self, scenario: Scenario, state: State, outcome: Outcome) -> Floats2:
        """[batch, device] for the slot that began in `state`."""
        rewards = np.empty(state.bits.shape, np.float32)
        weights = self.fairness, self.latency, self.out_of_area / scenario.uavs.count
        deadline_s = state.deadline_s + state.queue[..., WAITED_S] if state.queue.size else state.deadline_s
        before = state.slot * scenario.slot_s, state.success_rate, deadline_s
        _rewards(
            rewards.shape, *weights, *before, outcome.success, outcome.latency_s, outcome.out_of_area, rewards
        )
        if self.device_energy_per_j:
            rewards -= self.device_energy_per_j * outcome.device_energy_j
        if self.uav_power_per_w:
            rewards -= self.uav_power_per_w / scenario.slot_s * outcome.uav_energy_j.mean(1, keepdims=True)
        return self._own(self.function, scenario, state, outcome, rewards) if self.function else rewards

    def _own(self, name: str, scenario: Scenario, state: State, outcome: Outcome, usual: Floats2) -> Floats2:
        code = self._code = self._code or read_code(name)
        function = run_once(code, "function")
        with reported(code.reference):
            rewards = np.array(function(scenario, state, outcome, usual, **self.options), np.float32)
        if rewards.shape != usual.shape or not np.isfinite(rewards).all():
            raise InputError(
                f"{code.reference}: must return finite numbers of shape {usual.shape}, [episode, device]"
            )
        return rewards


@kernel(nanoseconds=10)
def _rewards(
    episode: int,
    fairness_gain: float,
    latency_weight: float,
    edge_weight: float,
    elapsed_s: float,
    success_rate: Floats2,
    deadline_s: Floats2,
    success: Bools2,
    latency_s: Floats2,
    out_of_area: Floats1,
    rewards: Floats2,
) -> None:
    mean_rate = fairness.mean(success_rate[episode])
    for device in range(rewards.shape[1]):
        at = episode, device
        rewards[at] = -edge_weight * out_of_area[episode]
        if success[at]:
            worth = fairness.worth(fairness.lead(success_rate[at], mean_rate, elapsed_s), fairness_gain)
            rewards[at] += worth * (1 + latency_weight * (1 - latency_s[at] / deadline_s[at]))
