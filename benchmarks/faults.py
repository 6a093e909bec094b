"""What safety and faults cost in success. The faults are flown on ROS 2 in real time, for about 12 minutes.

Run it on an idle machine: ./run exec python benchmarks/faults.py [filter] [uav] [server] [packets]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from ros_loop import fly

from muav_mec.model.luck import episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.model.simulator import Simulator
from muav_mec.policy.catalog import load_policy
from muav_mec.study.evaluation import evaluate
from muav_mec.study.metrics import MetricsAccumulator

MODELS = ("paper", "congested", "disaster", "endurance")
SEEDS = (2028, 2029, 2030)
EPISODES = 64
LOSS_SLOT = 50


def success(tally: MetricsAccumulator) -> float:
    return tally.summary()["success_rate"]


def unharmed(name: str, seed: int, *overrides: str) -> float:
    """Offline, which a flight with no missed slot equals."""
    return success(evaluate(load_scenario(name, overrides), name, 1, seed))


def filter_cost() -> None:
    for name in MODELS:
        scenario, seeds = load_scenario(name), episode_seeds(SEEDS[0], EPISODES)
        world, policy = Simulator(scenario, seeds), load_policy(name, scenario, seeds)
        tally = MetricsAccumulator(scenario, EPISODES)
        while not world.done:
            tally.add(world.step(policy.act(world.state)))
        filtered = success(evaluate(scenario, name, EPISODES, SEEDS[0]))
        print(f"{name}: {success(tally):.4f} with no safety filter, {filtered:.4f} with it")


def lost_uav() -> None:
    for uav, seed in enumerate(SEEDS):
        slot_s = load_scenario("paper").slot_s
        fault = {"kind": "lose_uav", "uav": uav, "from_s": (LOSS_SLOT - 0.5) * slot_s}
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "trace.npz")
            fly("--seed", seed, "--set", f"faults={[fault]}", "--trace", file)
            with np.load(file) as trace:
                won, orphans = trace["success"][0, LOSS_SLOT:], trace["association"][0, LOSS_SLOT - 1] == uav
        served_again_s = slot_s * (1 + won[:, orphans].argmax(0).max()) if won.any(0).all() else np.inf
        print(
            f"paper, seed {seed}: {won.mean():.4f} after losing uav_{uav}, whose {orphans.sum()} devices had "
            f"all been served again after {served_again_s:.2f} s; "
            f"{unharmed('paper', seed, 'uavs.count=2'):.4f} with a fleet of two"
        )


def throughout(fault: dict[str, object], names: tuple[str, ...]) -> None:
    for name in names:
        runs = [fly("--scenario", name, "--seed", seed, "--set", f"faults={[fault]}") for seed in SEEDS]
        rates = [run["success_rate"] for run in runs]
        print(
            f"{name}, {fault['kind']}: {np.mean(rates):.4f} (worst seed {min(rates):.4f}) against "
            f"{np.mean([unharmed(name, seed) for seed in SEEDS]):.4f}; "
            f"{sum(run['oversubscribed_slots'] for run in runs)} slots oversubscribed"
        )


PARTS = {
    "filter": filter_cost,
    "uav": lost_uav,
    "server": lambda: throughout({"kind": "lose_server"}, MODELS),
    "packets": lambda: throughout({"kind": "packet_loss", "share": 0.05}, MODELS[:2]),
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
