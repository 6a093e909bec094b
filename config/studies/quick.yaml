# A first look, in under 3 minutes: short budgets and episodes, two seeds and one scenario.
format: 1
title: MU-SAC, TD3 and PPO in a few seconds each
note: Too short and on too few seeds to rank close learners. The study named paper is the full one.
scenarios: [congested]
set: {slots: 100}
seeds: [1, 2]
budget: {env_steps: 10240}
settings: {validations: 4, round_steps: 40}
evaluation: {episodes: 8, seed: 2028}
learners:
  - {name: MU-SAC, algorithm: mu-sac}
  - {name: TD3, algorithm: td3}
  - {name: PPO, algorithm: ppo}
references: [random, nearest, prior, heuristic, planner, ceiling]
sweeps:
  - key: uavs.count
    values: [2, 3, 4, 5]
    only: [MU-SAC, random, heuristic, ceiling]
