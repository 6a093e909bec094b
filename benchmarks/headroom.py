"""How much any policy could add to `heuristic` under field conditions, by serving or by placement.

./run exec python benchmarks/headroom.py

Serving: in one slot of each episode, a random search changes the heuristic's priorities and weights for the
whole fleet at once. It knows every UAV's measured gains, and tries each change on the model under several
draws of the channel's error. Its result is then scored on the true gains.

Placement: from where the heuristic has flown, an evolution strategy tries other places on the simulator
itself. Its result is then scored on later slots, with no time lost in flying there.

Both ignore fairness and know more than a decentralised policy does. They are searches, and not bounds.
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
GENERATIONS, CANDIDATES, PARENTS = 16, 24, 6
SETTLING_SLOTS, TRIED_SLOTS, SCORED_SLOTS = 12, 40, 800  # Leases settle after the UAVs have been moved.
FIRST_SPREAD, FIRST_SPREAD_UP_M, SHRINKING = 0.2, 20.0, 0.88  # The first is in spacings of the UAVs.


def play(rollout, policy, slots, hovers=False):
    """[episode] the success rate over these slots."""
    successes = tasks = 0
    for _ in range(slots):
        state = rollout.state
        proposal = policy.decide(state)
        proposal.velocity_mps[:] *= not hovers
        outcome = rollout.step(policy.grant(state, proposal), proposal.bid)
        successes, tasks = successes + outcome.success.sum(1), tasks + (state.bits > 0).sum(1)
    return successes / tasks


def gain_by_serving(scenario):
    policy, generator = HeuristicPolicy(scenario), np.random.default_rng(SEED)
    rollout = Rollout(scenario, episode_seeds(SEED, EPISODES), leases=True)
    play(rollout, policy, SLOTS)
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
    return (successes(best, [truth]) - before).sum() / np.count_nonzero(state.bits)


def gain_by_placement(scenario):
    flight_slots, search_slots = scenario.slots, GENERATIONS * (SETTLING_SLOTS + TRIED_SLOTS)
    slots = flight_slots + search_slots + SETTLING_SLOTS + SCORED_SLOTS
    battery_j = scenario.devices.battery_j * slots / flight_slots
    scenario = scenario.updated({"slots": slots, "devices.battery_j": battery_j})
    policy, generator = HeuristicPolicy(scenario), np.random.default_rng(SEED)
    rollout = Rollout(scenario, episode_seeds(SEED, 1) * CANDIDATES, leases=True)  # All have the same luck.

    def success_at(position_m, slots):
        rollout.simulator.place_uavs(position_m, 0 * position_m, rollout.state.uav_battery_j)
        play(rollout, policy, SETTLING_SLOTS, hovers=True)
        return play(rollout, policy, slots, hovers=True)

    play(rollout, policy, flight_slots)
    start_m = best_m = rollout.state.uav_position_m[0]
    level_m = FIRST_SPREAD * scenario.extent_m[0] / np.sqrt(scenario.uavs.count)
    lowest_m, highest_m = scenario.uavs.altitude_m
    for generation in range(GENERATIONS):
        spread_m = np.array([level_m, level_m, FIRST_SPREAD_UP_M]) * SHRINKING**generation
        tried_m = generator.normal(best_m, spread_m, (CANDIDATES, *best_m.shape))
        tried_m = tried_m.clip([0, 0, lowest_m], [*scenario.extent_m, highest_m])
        best_m = tried_m[np.argsort(-success_at(tried_m, TRIED_SLOTS))[:PARENTS]].mean(0)
    success = success_at(np.array([start_m, best_m] * (CANDIDATES // 2)), SCORED_SLOTS)
    return success[1::2].mean() - success[::2].mean()


if __name__ == "__main__":
    drawn = [field for _, _, field, _ in itertools.islice(kept_scenarios(), SCENARIOS)]
    for search in (gain_by_serving, gain_by_placement):
        for name in ("congested_field", "disaster_field"):
            print(f"{search.__name__}, {name}: {search(load_scenario(name)):+.4f}", flush=True)
        gains = np.array([search(scenario) for scenario in drawn])
        summary = f"{gains.mean():+.4f} +/- {ci95(gains):.4f}, at most {gains.max():+.4f}"
        print(f"{search.__name__}, random scenarios: {summary}", flush=True)
