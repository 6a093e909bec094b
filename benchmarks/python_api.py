"""Steps per CPU second of one Python interface. A step is one slot of one episode.

./run exec taskset -c 0 python benchmarks/python_api.py VIEW [--scenario S] [--batch N]

The figure is the median of three whole episodes of seed 2028 and the next two, with observations and resets.
The environments get uniform actions, drawn beforehand; the simulator gets the first action of `nearest`.
"""

import argparse
import statistics
import time

from muav_mec.model.luck import episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.model.simulator import Simulator
from muav_mec.policy.baselines import NearestPolicy
from muav_mec.resources import default_policy
from muav_mec.study.evaluation import evaluate

SEEDS = (2028, 2029, 2030)


def simulating(scenario, args):
    def play(seed):
        simulator = Simulator(scenario, episode_seeds(seed, args.batch))
        action = NearestPolicy(scenario).act(simulator.state)
        while not simulator.done:
            simulator.step(action)

    return play


def evaluating(scenario, args):
    return lambda seed: evaluate(scenario, default_policy(args.scenario), args.batch, seed)


def stepping(scenario, args):
    import gymnasium

    from muav_mec.envs.parallel import FleetParallelEnv

    options = {"scenario": scenario, "mapping": args.mapping}
    if args.view == "pettingzoo":
        env = FleetParallelEnv(**options)
        space = gymnasium.spaces.Dict({agent: env.action_space(agent) for agent in env.possible_agents})
    else:
        name, alone = "muav_mec/Fleet-v0", args.view == "single"
        env = gymnasium.make(name, **options) if alone else gymnasium.make_vec(name, args.batch, **options)
        space = env.action_space
    space.seed(0)
    actions, started_s = [space.sample() for _ in range(8)], time.process_time()
    env.reset(seed=0)
    env.step(actions[0])
    print(f"first step after {time.process_time() - started_s:.1f} s, then", end=" ")

    def play(seed):
        env.reset(seed=seed)
        for slot in range(scenario.slots):
            env.step(actions[slot % len(actions)])

    return play


VIEWS = {"simulator": simulating, "evaluate": evaluating} | dict.fromkeys(
    ("single", "vector", "pettingzoo"), stepping
)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("view", choices=VIEWS)
    parser.add_argument("--scenario", default="paper")
    parser.add_argument("--batch", type=int, default=250, help="episodes at once, where the view has a batch")
    parser.add_argument("--mapping", default="weights")
    args = parser.parse_args()
    scenario = load_scenario(args.scenario)
    steps = scenario.slots * (1 if args.view in ("single", "pettingzoo") else args.batch)
    play, rates = VIEWS[args.view](scenario, args), []
    for seed in SEEDS:
        started_s = time.process_time()
        play(seed)
        rates.append(steps / (time.process_time() - started_s))
    print(f"{statistics.median(rates):,.0f} steps/s")
