"""Time of one UAV's decision, beside eager torch, the server's allocation and the planner.

./run exec taskset -c 0 python benchmarks/decision.py
"""

import time

import numpy as np
import torch

from muav_mec.learning.networks.actor import make_actor
from muav_mec.learning.settings import Settings
from muav_mec.learning.torch_policy import TorchPolicy
from muav_mec.model.luck import episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.model.simulator import Simulator
from muav_mec.policy.catalog import load_policy
from muav_mec.policy.observation import observe
from muav_mec.policy.proposal import blank_proposal

SLOTS = 100
LARGE = {
    "devices.count": 1000,
    "uavs.count": 100,
    "radio.uplink_hz": 325e6,
    "radio.backhaul_hz": 325e6,
    "server.cpu_hz": 1e12,
}


def times_us(function, inputs):
    times = []
    for arguments in inputs:
        started = time.perf_counter()
        function(*arguments)
        times.append((time.perf_counter() - started) * 1e6)
    return np.array(times)


def measure(name, values):
    scenario, seeds = load_scenario(name).updated(values), episode_seeds(0, 1)
    policy, simulator, states = load_policy(name, scenario, seeds), Simulator(scenario, seeds), []
    for _ in range(SLOTS):
        states.append((simulator.state, policy.propose(observe(scenario, simulator.state))))
        simulator.step(policy.grant(*states[-1]))
    views = [(observe(scenario, state, uav=0),) for state, _ in states] * 10
    eager = TorchPolicy(scenario, make_actor(Settings(), 0))  # Weights do not change the time.
    blank = blank_proposal(scenario.uavs.count, scenario.devices.count)
    planner = times_us(load_policy("planner", scenario, seeds).grant, [(state, blank) for state, _ in states])
    onnx, torch_us = (np.median(times_us(each.propose, views)) for each in (policy, eager))
    print(
        f"{name}, {scenario.devices.count} devices, {scenario.uavs.count} UAVs: UAV {onnx:.0f} us, "
        f"eager torch {torch_us:.0f} us ({torch_us / onnx:.1f} times), "
        f"server {np.median(times_us(policy.grant, states)):.0f} us, "
        f"planner {np.median(planner) / 1e3:.1f} ms (slowest {planner.max() / 1e3:.1f} ms)"
    )


if __name__ == "__main__":
    torch.set_num_threads(1)
    for case in (("congested", {}), ("disaster", {}), ("congested", LARGE)):
        measure(*case)
