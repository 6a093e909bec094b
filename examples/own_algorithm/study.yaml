# ./run study examples/own_algorithm/study.yaml --out runs/ddpg
format: 1
title: DDPG against MU-SAC
scenarios: [congested]
seeds: [1, 2, 3]
budget: {env_steps: 10240}
learners:
  - mu-sac
  - {name: DDPG, algorithm: "ddpg.py:Ddpg", settings: {options: {drift: 0.003}}}
references: [nearest, heuristic, ceiling]
