"""What a UAV asks of the ground server, and the two halves that every policy has."""

from typing import NamedTuple

import numpy as np

from muav_mec.config.scenario import Scenario
from muav_mec.model.arrays import Array
from muav_mec.model.records import Action, State
from muav_mec.policy.observation import Observation, observe

# The columns of the two outputs of a policy's ONNX file.
PER_DEVICE_COLUMNS = ("bid", "priority", "uplink_weight", "cpu_weight", "device_power_w")
PER_UAV_COLUMNS = ("backhaul_weight", "uav_power_w", "vx_mps", "vy_mps", "vz_mps")


class Proposal(NamedTuple):
    """One row for each row of the observation. Weights are logs of factors: zero keeps the prior."""

    bid: Array  # [row, device] the highest bid above zero wins the device
    priority: Array  # [row, device] the lowest are shed when not all tasks fit
    uplink_weight: Array  # [row, device]
    cpu_weight: Array  # [row, device] claim on the UAV's CPU; the server computes the rest of the task
    device_power_w: Array  # [row, device]
    backhaul_weight: Array  # [row]
    uav_power_w: Array  # [row]
    velocity_mps: Array  # [row, 3]


def unpack(per_device: Array, per_uav: Array) -> Proposal:
    """Name the columns of an actor's two outputs."""
    # Spelt out: a loop here is a twentieth of a UAV's whole decision.
    return Proposal(
        per_device[..., 0], per_device[..., 1], per_device[..., 2], per_device[..., 3], per_device[..., 4],
        per_uav[..., 0], per_uav[..., 1], per_uav[..., 2:],
    )  # fmt: skip


def blank_proposal(rows: int, devices: int) -> Proposal:
    """No bids, and hovering."""
    per_device = np.zeros((rows, devices, len(PER_DEVICE_COLUMNS)), np.float32)
    return unpack(per_device, np.zeros((rows, len(PER_UAV_COLUMNS)), np.float32))


class Policy:
    """`propose` runs on each UAV and `grant` on the ground server. A central policy has only `grant`."""

    # What `grant` takes a proposal to mean. UAVs and server can run different policies of one mapping.
    mapping = "central"

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario

    def propose(self, observation: Observation) -> Proposal:
        return blank_proposal(*observation.devices.shape[:2])

    def grant(self, state: State, proposal: Proposal) -> Action:
        """Decide the slot, given every UAV's proposal in the order of their ids."""
        raise NotImplementedError

    def act(self, state: State) -> Action:
        """Both halves in one process."""
        return self.grant(state, self.propose(observe(self.scenario, state)))
