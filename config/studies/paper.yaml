# Section 4 of the paper, with our architecture and the two ablations beside the paper's own.
format: 1
title: MU-SAC, TD3 and PPO on the paper's scenario and under congestion
note: >-
  The paper's table cannot be met as printed. Its scenario here has tasks a tenth the size, and cycles per bit
  fitted so that the random policy scores the paper's 0.53. The paper reports success / Jain's index of 0.80 / 0.77
  for MU-SAC, 0.77 / 0.75 for TD3, 0.71 / 0.72 for PPO and 0.53 / 0.57 for random. Flat learners have its architecture.
scenarios: [paper, congested]
seeds: [1, 2, 3]
budget: {env_steps: 51200}
settings: {validations: 8}
evaluation: {episodes: 32, seed: 2028}
# Off-policy set learners take 1,000 updates in this budget, half of what their recipes would.
learners:
  - {name: MU-SAC, algorithm: mu-sac, settings: {round_steps: 50}}
  - {name: TD3, algorithm: td3, settings: {round_steps: 50}}
  - {name: PPO, algorithm: ppo}
  - {name: MU-SAC no priors, algorithm: mu-sac-no-priors, settings: {round_steps: 50}}
  - {name: MU-SAC no model, algorithm: mu-sac-no-model, settings: {round_steps: 50}}
  - {name: MU-SAC flat, algorithm: mu-sac, network: flat}
  - {name: TD3 flat, algorithm: td3, network: flat}
  - {name: PPO flat, algorithm: ppo, network: flat}
references: [random, nearest, prior, heuristic, planner, ceiling]
sweeps:
  - key: uavs.count
    values: [2, 3, 4, 5]
    only: [MU-SAC, random, nearest, heuristic, ceiling]
