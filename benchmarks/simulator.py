"""Slots per second of the batched simulator on `paper`, beside the cost of its random numbers alone.

./run exec taskset -c 0 python benchmarks/simulator.py
"""

import time

import numpy as np

from muav_mec.model.luck import SlotSampler, episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.model.simulator import Simulator
from muav_mec.policy.baselines import NearestPolicy

REPEATS = 3


def slots_per_s(step, batch, slots):
    started = time.perf_counter()
    for _ in range(slots):
        step()
    return batch * slots / (time.perf_counter() - started)


def measure(scenario, batch):
    """Medians of whole episodes, each under the first action of `nearest`, so no policy is timed."""
    devices, uavs = scenario.devices.count, scenario.uavs.count
    generator, rates = np.random.default_rng(0), []

    def plain_draws():
        generator.random((batch, 3 * devices), np.float32)
        generator.standard_normal((batch, 2 * uavs * (devices + 1)), np.float32)

    for seed in range(REPEATS):
        simulator = Simulator(scenario, episode_seeds(seed, batch))
        action = NearestPolicy(scenario).act(simulator.state)
        steps = (
            lambda s=simulator, a=action: s.step(a),
            SlotSampler(scenario, episode_seeds(seed, batch)).sample,
            plain_draws,
        )
        rates.append([slots_per_s(step, batch, scenario.slots) for step in steps])
    return np.median(rates, axis=0)


if __name__ == "__main__":
    print("episodes  simulator  its own draws  NumPy's uniforms and normals  (slots/s)")
    for batch in (1, 64, 3000):
        whole, own, plain = measure(load_scenario("paper"), batch)
        print(f"{batch:8}  {whole:9,.0f}  {own:13,.0f}  {plain:28,.0f}")
