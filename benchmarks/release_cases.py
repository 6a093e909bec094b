"""One case of `against_release.py`, in the checkout that runs it. It prints seconds, then peak megabytes.

All cases are on `congested` with its shipped model. Where 0.2.0 has other names, a case has two versions.
"""

import importlib.util
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

import muav_mec
from muav_mec.model.luck import episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.model.simulator import Simulator
from muav_mec.policy.catalog import load_policy
from muav_mec.policy.observation import observe
from muav_mec.study.evaluation import evaluate

IS_OLD = importlib.util.find_spec("muav_mec.compiled") is None
NAME, SEED = "congested", 2028
SCENARIO, SEEDS = load_scenario(NAME), episode_seeds(SEED, 1)


def mean_s(function, inputs):
    """Of a call, in the median of five passes."""

    def one_pass():
        started_s = time.perf_counter()
        for arguments in inputs:
            function(*arguments)
        return (time.perf_counter() - started_s) / len(inputs)

    return statistics.median(one_pass() for _ in range(5))


def flown():
    """The policy, and each slot's state and proposal."""
    policy, simulator, slots = load_policy(NAME, SCENARIO, SEEDS), Simulator(SCENARIO, SEEDS), []
    while not simulator.done:
        slots.append((simulator.state, policy.propose(observe(SCENARIO, simulator.state))))
        simulator.step(policy.grant(*slots[-1]))
    return policy, slots


def allocation():
    policy, slots = flown()
    return mean_s(policy.grant, slots)


def safety_filter():
    slots, no_age_s = flown()[1], np.zeros((1, SCENARIO.uavs.count))
    home_m = slots[0][0].uav_position_m
    if IS_OLD:
        from muav_mec.policy.safety.braking import Braking
        from muav_mec.policy.safety.filter import SafetyFilter, launched_at
        from muav_mec.policy.safety.walls import Traffic as PeerStates

        step, memory = SafetyFilter(Braking(SCENARIO)).step, [launched_at(home_m)]
    else:
        from muav_mec.safety.braking import Margins
        from muav_mec.safety.filter import SafetyFilter
        from muav_mec.safety.half_spaces import PeerStates

        step, memory = SafetyFilter(SCENARIO, Margins(), home_m).step, []
    fleets = [PeerStates(state.uav_position_m, state.uav_velocity_mps, no_age_s) for state, _ in slots]
    wishes = [(state.uav_battery_j, proposal.velocity_mps[None]) for state, proposal in slots]
    return mean_s(step, [(*memory, fleet, *wish) for fleet, wish in zip(fleets, wishes, strict=True)])


def old_decision(policy, states):
    from muav_mec.policy.safety.braking import Braking
    from muav_mec.policy.safety.helm import Helm
    from muav_mec_msgs import msg

    from muav_mec.ros import convert

    helm, stamp = Helm(Braking(SCENARIO), 0, states[0].uav_position_m[0, 0, :2]), msg.SlotStamp()

    def decide(table, beacons, channel, energy):
        proposal = policy.propose(
            observe(SCENARIO, convert.state_on_uav(0, table, beacons, channel, energy), 0)
        )
        position_m, velocity_mps = np.array([beacons.position_m, beacons.velocity_mps]).reshape(2, -1, 3)
        helm.lookout.hear(position_m, velocity_mps, np.array(beacons.age_s, float), 0.0)
        helm.command_mps(proposal.velocity_mps[0], energy.battery_j, 0.0)

    def messages(state):
        broadcasts = convert.to_table(stamp, state, 0.0), convert.to_beacons(stamp, state)
        return *broadcasts, convert.to_channel(stamp, state, 0), convert.to_energy(stamp, state, 0)

    return mean_s(decide, list(map(messages, states)))


def decision():
    policy, slots = flown()
    states, uavs = [state for state, _ in slots], SCENARIO.uavs.count
    if IS_OLD:
        return old_decision(policy, states)
    from muav_mec.ros.protocol.convert import KnownWorld, SlotInputs
    from muav_mec.safety.braking import Margins
    from muav_mec.safety.controller import SafetyController

    world = KnownWorld(uavs, SCENARIO.devices.count, SCENARIO.slots)
    controller = SafetyController(SCENARIO, Margins(), 0, states[0].uav_position_m[0, 0, :2])

    def decide(table, beacons, channel, energy):
        state = world.on_uav(0, table, beacons, channel, energy)
        proposal = policy.decide(state, 0)
        controller.peers.hear(world.beacon_position_m, state.uav_velocity_mps, world.beacon_age_s, 0.0)
        controller.command_mps(proposal.velocity_mps[0], energy.battery_j, 0.0)

    def messages(state):
        inputs = SlotInputs(0, uavs)
        inputs.describe(state)
        return inputs.table, inputs.beacons, inputs.channels[0], inputs.energies[0]

    return mean_s(decide, list(map(messages, states)))


def evaluating(policy, episodes):
    """From the first slot to the last, which leaves the loading of the model out."""
    evaluate(SCENARIO.updated({"slots": 2}), policy, episodes, SEED)
    times_s = []
    evaluate(SCENARIO, policy, episodes, SEED, on_slots=lambda _: times_s.append(time.perf_counter()))
    return (times_s[-1] - times_s[0]) / (len(times_s) - 1)


def stepping(batch):
    import gymnasium

    name = "muav_mec.envs:muav_mec/Fleet-v0"
    env = gymnasium.make_vec(name, batch, scenario=NAME) if batch else gymnasium.make(name, scenario=NAME)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(20)]

    def play():
        env.reset(seed=SEED)
        for slot in range(SCENARIO.slots):
            env.step(actions[slot % len(actions)])

    return mean_s(play, [()]) / SCENARIO.slots


def training():
    """By the checkout's own benchmark. The first run only warms up."""
    sys.path.insert(0, str(Path(muav_mec.__file__).parents[3] / "benchmarks"))
    from training import race

    with tempfile.TemporaryDirectory() as folder:
        race(100, Path(folder, "warm"))
        return statistics.mean(race(seed, Path(folder, str(seed)))[-1][0] for seed in (101, 102))


CASES = {
    "The server's allocation": allocation,
    "The safety filter": safety_filter,
    "One UAV's whole decision": decision,
    "A slot of evaluate, 1 episode": lambda: evaluating(NAME, 1),
    "A slot of planner": lambda: evaluating("planner", 1),
    "A step of the single environment": lambda: stepping(0),
    "A slot of evaluate, 64 episodes": lambda: evaluating(NAME, 64),
    "A step of the vectorised environment, 250 episodes": lambda: stepping(250),
    "Training to 0.84": training,
}

if __name__ == "__main__":
    print(CASES[sys.argv[1]](), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
