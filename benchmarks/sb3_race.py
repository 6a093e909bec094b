"""Stable-Baselines3's SAC and PPO against MU-SAC on `congested`, in CPU seconds on one thread.

./run exec python -m pip install stable-baselines3==2.9.2
./run exec python benchmarks/sb3_race.py [--seconds 600] [--only sac ppo mu-sac] [--goal SUCCESS]

SB3 gets what MU-SAC has: its features, action mapping and objective, the batched simulator and
compressed episodes. Policies are scored without exploration on 32 whole episodes, with the clock stopped.
"""

import argparse
import json
import time

import torch
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

from muav_mec.envs.vector import FleetVectorEnv
from muav_mec.learning.job import make_job
from muav_mec.learning.randomisation import compress
from muav_mec.learning.torch_policy import TorchPolicy
from muav_mec.learning.trainer import Trainer, fresh_checkpoint
from muav_mec.study.evaluation import evaluate

EPISODES, SCORINGS = 32, 12
JOB = make_job("congested")
# The best of a few short trials on seed 1000; docs/speed.md lists them.
TUNED = {
    "sac": {
        "gamma": 0.0,
        "batch_size": 256,
        "learning_starts": 5000,
        "gradient_steps": 1,
        "ent_coef": 0.03,
        "policy_kwargs": {"net_arch": [64, 64]},
        "buffer_size": 200_000,
    },
    "ppo": {
        "gamma": 0.0,
        "n_steps": 40,
        "batch_size": 640,
        "n_epochs": 4,
        "policy_kwargs": {"log_std_init": -1.5},
    },
}


class Batched(VecEnv):
    """SB3 has a vector interface of its own, which resets within the last step."""

    def __init__(self, env):
        self.env = env
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self):
        return self.env.reset(seed=self._seeds[0])[0]

    def step_async(self, actions):
        self.actions = actions

    def step_wait(self):
        seen, rewards, _, ended, _ = self.env.step(self.actions)
        if not ended[0]:
            return seen, rewards, ended, [{} for _ in seen]
        infos = [{"terminal_observation": last, "TimeLimit.truncated": True} for last in seen]
        return self.env.reset()[0], rewards, ended, infos

    def get_attr(self, name, indices=None):
        return [getattr(self.env, name)] * self.num_envs

    def env_is_wrapped(self, wrapper_class, indices=None):
        return [False] * self.num_envs

    def close(self):
        self.env.close()

    set_attr = env_method = None


class Scorer(BaseCallback):
    def __init__(self, name, budget_s, scorings, seed):
        super().__init__()
        self.name, self.budget_s, self.scorings, self.seed = name, budget_s, scorings, seed
        self.successes, self.started_s = [], time.process_time()

    def _on_step(self):
        spent_s = time.process_time() - self.started_s
        if spent_s >= self.budget_s * len(self.successes) / self.scorings:
            env, info = FleetVectorEnv(EPISODES, JOB.scenario), {}
            seen, _ = env.reset(seed=self.seed)
            while not info:
                seen, *_, info = env.step(self.model.predict(seen, deterministic=True)[0])
            self.successes.append(float(info["success_rate"].mean()))
            figures = f"success {self.successes[-1]:.4f}, Jain {info['jain'].mean():.4f}"
            print(f"{self.name} after {spent_s:.0f} s, {self.num_timesteps} slots: {figures}", flush=True)
            self.started_s = time.process_time() - spent_s
        return spent_s < self.budget_s


def best_of_sb3(name, options, args):
    scenario = compress(JOB.scenario, JOB.settings.episode_steps)
    env = Batched(FleetVectorEnv(JOB.settings.episodes, scenario, reward=JOB.settings.objective))
    env.reset()
    env.step(env.env.action_space.sample())  # Compiles the step, before the clock starts.
    env = VecNormalize(env, norm_obs=False, gamma=options["gamma"])
    model = {"sac": SAC, "ppo": PPO}[name]("MlpPolicy", env, seed=args.seed, device="cpu", **options)
    scorer = Scorer(name, args.seconds, args.scorings, args.scoring_seed)
    model.learn(10**12, scorer)
    return max(scorer.successes)


def race_mu_sac(seed, goal, args):
    """The shipped recipe, scored after each round of 100 steps until it has reached the goal."""
    started_s = time.process_time()
    checkpoint = fresh_checkpoint(make_job("congested", seed))
    trainer, success = Trainer(checkpoint, torch.device("cpu"), lambda: None), 0
    while True:
        trainer.validate()
        spent_s, actor = time.process_time() - started_s, checkpoint.best_actor()
        tally = evaluate(JOB.scenario, lambda s, _, a=actor: TorchPolicy(s, a), EPISODES, args.scoring_seed)
        success = tally.summary()["success_rate"]
        print(
            f"mu-sac, seed {seed}, after {spent_s:.1f} s, step {checkpoint.steps}: {success:.4f}", flush=True
        )
        if (success >= goal and checkpoint.steps) or spent_s > args.seconds / 20:
            return
        started_s = time.process_time() - spent_s
        trainer.run_round()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--only", nargs="+", choices=[*TUNED, "mu-sac"], default=[*TUNED, "mu-sac"])
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--goal", type=float, default=0, help="SB3's best success, from an earlier run")
    parser.add_argument("--seed", type=int, default=101)
    parser.add_argument("--scoring-seed", type=int, default=2028)
    parser.add_argument("--scorings", type=int, default=SCORINGS)
    parser.add_argument("--options", type=json.loads, default={}, help="SB3's arguments, as JSON")
    args = parser.parse_args()
    torch.set_num_threads(1)
    found = [best_of_sb3(name, TUNED[name] | args.options, args) for name in TUNED if name in args.only]
    goal = max([args.goal, *found])
    print(f"SB3's best: {goal:.4f}")
    if "mu-sac" in args.only:
        for seed in range(args.seed, args.seed + 3):
            race_mu_sac(seed, goal, args)
