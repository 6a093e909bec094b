"""What safety and faults cost in success, on `congested_field` with its default policy.

Each fault is flown on ROS 2 in real time, with the same tasks and fading, in about 3 minutes altogether.
Run it on an idle machine: ./run exec python benchmarks/faults.py [--seeds N] [WORD IN A ROW'S NAME ...]
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from ros_loop import fly

from muav_mec.model.luck import episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.model.simulator import Simulator
from muav_mec.policy.catalog import load_policy
from muav_mec.resources import default_policy
from muav_mec.study.evaluation import evaluate
from muav_mec.study.metrics import MetricsAccumulator
from muav_mec.study.rollout import Rollout

NAME, FIRST_SEED, EPISODES, SLOTS = "congested_field", 2028, 64, 400
POLICY, SCENARIO = default_policy(NAME), load_scenario(NAME).updated({"slots": SLOTS})
LOSS_SLOT = 50  # By then the leases have settled.
FROM_S = (LOSS_SLOT - 0.5) * SCENARIO.slot_s
FAULTS = {
    "no fault": [],
    "link delay of 20 ms": [{"kind": "link_delay", "delay_s": 0.02, "from_s": FROM_S}],
    "link loss of 20%": [{"kind": "link_loss", "share": 0.2, "from_s": FROM_S}],
    "packet loss of 5%": [{"kind": "packet_loss", "share": 0.05, "from_s": FROM_S}],
    "uav_1 lost": [{"kind": "lose_uav", "uav": 1, "from_s": FROM_S}],
    "uav_1 cut off": [{"kind": "partition", "uav": 1, "from_s": FROM_S}],
    "server lost": [{"kind": "lose_server", "from_s": FROM_S}],
}


def filter_cost() -> None:
    seeds = episode_seeds(FIRST_SEED, EPISODES)
    world, policy = Simulator(SCENARIO, seeds), load_policy(POLICY, SCENARIO, seeds)
    unfiltered = MetricsAccumulator(SCENARIO, EPISODES)
    while not world.done:
        unfiltered.add(world.step(policy.act(world.state)))
    filtered = evaluate(SCENARIO, POLICY, EPISODES, FIRST_SEED)
    print(
        f"{'safety filter':<22}{filtered.summary()['success_rate']:.4f} with it and "
        f"{unfiltered.summary()['success_rate']:.4f} without, offline over {EPISODES} episodes"
    )


def flight(faults: list[dict[str, object]], seed: int) -> tuple[float, ...]:
    """Success from the fault on, missed and oversubscribed slots, and the time until all is lent anew."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "trace.npz")
        figures = fly(
            "--scenario", NAME, "--slots", SLOTS, "--seed", seed, "--set", f"faults={faults}", "--trace", file
        )
        with np.load(file) as trace:
            success, lent_hz = trace["success"][0, LOSS_SLOT:], trace["lease_uplink_hz"][0, LOSS_SLOT:].sum(1)
    is_whole = lent_hz > 0.99 * SCENARIO.radio.uplink_hz
    whole_s = SCENARIO.slot_s * is_whole.argmax() if is_whole.any() else np.inf
    return success.mean(), figures["missed_slots"], figures["oversubscribed_slots"], whole_s


def offline(seed: int, uavs: int) -> float:
    """Success over the same slots as a flight's."""
    scenario, seeds = SCENARIO.with_fleet(uavs, NAME), episode_seeds(seed, 1)
    rollout, policy = Rollout(scenario, seeds, leases=True, safety=True), load_policy(POLICY, scenario, seeds)
    successes = []
    while not rollout.done:
        proposal = policy.decide(rollout.state)
        successes.append(rollout.step(policy.grant(rollout.state, proposal), proposal.bid).success)
    return float(np.mean(successes[LOSS_SLOT:]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1, help="flights for each fault")
    parser.add_argument("words", nargs="*", help="fly only the faults whose names hold one of these")
    args = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + args.seeds)
    print(f"{POLICY} on {NAME}; {SCENARIO.conditions()}")
    filter_cost()
    for uavs in (3, 2):
        print(f"{f'offline, {uavs} UAVs':<22}{np.mean([offline(seed, uavs) for seed in seeds]):.4f}")
    for name, faults in FAULTS.items():
        if any(word in name for word in args.words or [""]):
            success, missed, oversubscribed, whole_s = np.transpose([flight(faults, seed) for seed in seeds])
            relent = f"; the whole band lent again after {whole_s.max():.2f} s" * (name == "uav_1 lost")
            counts = f"{missed.sum():.0f} slots missed, {oversubscribed.sum():.0f} oversubscribed"
            print(f"{name:<22}{success.mean():.4f}, {counts}{relent}", flush=True)


if __name__ == "__main__":
    main()
