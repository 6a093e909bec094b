# Success against energy: MU-SAC is trained anew for each price of the devices' energy and of the UAVs' power.
format: 1
title: Success against energy under congestion
scenarios: [congested]
seeds: [1, 2, 3]
budget: {steps: 500}
settings: {episodes: 32, batch: 48, validations: 2}
evaluation: {episodes: 16, seed: 2028}
learners:
  - {name: MU-SAC, algorithm: mu-sac}
references: [heuristic, planner]
sweeps:
  - {key: settings.objective.device_energy_per_j, values: [0, 30, 100, 400]}
  - {key: settings.objective.uav_power_per_w, values: [0, 0.001, 0.003]}
