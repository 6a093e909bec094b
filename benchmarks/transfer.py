"""The shipped models away from what they were trained on: other fleets, and vehicles with inertia.

./run exec python benchmarks/transfer.py
"""

import numpy as np

from muav_mec.model.luck import episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.model.simulator import Simulator
from muav_mec.policy.catalog import load_policy
from muav_mec.resources import shipped_models
from muav_mec.study.comparison import compare
from muav_mec.study.evaluation import evaluate

SEED = 2028
TENFOLD = {
    "devices.count": 200,
    "uavs.count": 30,
    "radio.uplink_hz": 65e6,
    "radio.backhaul_hz": 65e6,
    "server.cpu_hz": 200e9,
}
FLEETS = {
    **{f"{uavs} UAVs": ({"uavs.count": uavs}, 32) for uavs in range(2, 9)},
    "200 devices, 30 UAVs": (TENFOLD, 4),
    "the same on ten times the area": (TENFOLD | {"area_m": 3162, "server.position_m": [1581, 1581]}, 4),
}
INERTIA = {"uavs.acceleration_mps2": 2.5, "uavs.speed_mps": 10, "slots": 3750}


def fleets():
    for label, (values, episodes) in FLEETS.items():
        scenario = load_scenario("congested").updated(values)
        scores = {name: evaluate(scenario, name, episodes, SEED) for name in ("planner", "congested")}
        planner, model = compare(scores, dict.fromkeys(scores, scenario.conditions())).values()
        print(
            f"{label}: planner {planner['success_rate']:.4f}, model {model['success_rate']:.4f}, "
            f"gap {model['success_gap']:+.4f} +/- {model['success_gap_ci95']:.4f}, Jain {model['jain']:.4f}"
        )


def settling(name):
    """An oscillating UAV would keep its speed, and turn back on itself while fast."""
    home = load_scenario("disaster_field" if name == "general" else name)
    scenario, seeds = home.updated(INERTIA), episode_seeds(SEED, 16)
    scenario = scenario.updated({"devices.battery_j": scenario.devices.battery_j * 3750 / home.slots})
    policy, simulator, flown = load_policy(name, scenario, seeds), Simulator(scenario, seeds), []
    while not simulator.done:
        simulator.step(policy.act(simulator.state))
        flown.append(simulator.state.uav_velocity_mps)
    velocity = np.array(flown)
    speed, lag = np.linalg.norm(velocity, axis=-1), round(5 / scenario.slot_s)
    fast = (speed[lag:] > 1) & (speed[:-lag] > 1)
    back = fast & ((velocity[lag:] * velocity[:-lag]).sum(-1) < -0.5 * speed[lag:] * speed[:-lag])
    # One turn shows both before and after the halt, so sightings within 5 s count as one.
    seen = np.array([back[max(slot - lag, 0) : slot].any(0) for slot in range(len(back))])
    turns = (back & ~seen).sum(0)
    last = speed[-round(20 / scenario.slot_s) :].mean(0)
    print(
        f"{name}: speed over the last 20 s of 150: median {np.median(last):.2f} m/s, most {last.max():.2f}; "
        f"of {turns.size} UAVs, {(turns == 1).sum()} turned back once and {(turns > 1).sum()} more often"
    )


if __name__ == "__main__":
    for model in shipped_models():
        settling(model)
    fleets()
