"""How much any policy could add to `heuristic` by serving better, under field conditions.

./run exec python benchmarks/headroom.py

In one slot of each episode, a random search changes the heuristic's priorities and weights for the whole
fleet at once. It knows every UAV's measured gains, tries each change on the model under several draws of the
channel's error, and ignores fairness, so it has more to go on than any decentralised policy. Its result is
then scored on the true gains. It is a search and not a bound, and it does not move the UAVs.
"""

import itertools

import numpy as np
from generality import SEED, kept_scenarios

from muav_mec.model.luck import episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.model.slot import play_slot
from muav_mec.policy.heuristic import HeuristicPolicy
from muav_mec.study.comparison import ci95
from muav_mec.study.rollout import Rollout

SCENARIOS, EPISODES, SLOTS, TRIALS, DRAWS = 10, 24, 400, 900, 8
STEPS = {"priority": 0.5, "cpu_weight": 6.0, "uplink_weight": 0.3}
CHANGED_DEVICES = 2  # Of each UAV's row in a trial, on average.


def gain_by_search(scenario):
    policy, generator = HeuristicPolicy(scenario), np.random.default_rng(SEED)
    rollout = Rollout(scenario, episode_seeds(SEED, EPISODES), leases=True)
    for _ in range(SLOTS):
        proposal = policy.decide(rollout.state)
        rollout.step(policy.grant(rollout.state, proposal), proposal.bid)
    state, truth = rollout.state, rollout.truth

    def erring(gain):
        error_db = generator.normal(0, scenario.radio.estimate_error_db, gain.shape)
        return gain * 10 ** (error_db.astype(np.float32) / 10)

    def successes(proposal, worlds):
        action = policy.grant(state, proposal)
        return sum(play_slot(scenario, world, action)[0].success.sum(1) for world in worlds)

    likely = [
        state._replace(gain=erring(state.gain), backhaul_gain=erring(state.backhaul_gain))
        for _ in range(DRAWS)
    ]
    best = policy.decide(state)
    before, most = successes(best, [truth]), successes(best, likely)
    for name in itertools.islice(itertools.cycle(STEPS), TRIALS):
        values = getattr(best, name)
        changed = generator.random(values.shape) < CHANGED_DEVICES / scenario.devices.count
        tried = values + changed * generator.normal(0, STEPS[name], values.shape).astype(np.float32)
        count = successes(best._replace(**{name: tried}), likely)
        kept = (count > most + DRAWS // 4).repeat(scenario.uavs.count)  # A smaller gain is mostly luck.
        values[kept], most = tried[kept], np.where(kept[:: scenario.uavs.count], count, most)
    tasks = np.count_nonzero(state.bits)
    return before.sum() / tasks, (successes(best, [truth]) - before).sum() / tasks


if __name__ == "__main__":
    for name in ("congested_field", "disaster_field"):
        print(name, "heuristic {:.3f}, search {:+.4f}".format(*gain_by_search(load_scenario(name))))
    drawn = itertools.islice(kept_scenarios(), SCENARIOS)
    gains = np.array([gain_by_search(field)[1] for _, _, field, _ in drawn])
    print(f"random scenarios: search {gains.mean():+.4f} +/- {ci95(gains):.4f}, at most {gains.max():+.4f}")
