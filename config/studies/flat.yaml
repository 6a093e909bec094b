# The paper's flat networks alone, with twenty times the budget of the study `paper`.
format: 1
title: The flat networks, trained for longer
scenarios: [paper]
seeds: [1, 2, 3]
budget: {env_steps: 1024000}
settings: {validations: 6}
learners:
  - {name: MU-SAC flat, algorithm: mu-sac, network: flat}
  - {name: TD3 flat, algorithm: td3, network: flat}
  - {name: PPO flat, algorithm: ppo, network: flat}
references: [random, nearest, heuristic]
evaluation: {episodes: 32, seed: 2028}
