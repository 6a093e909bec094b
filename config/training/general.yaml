# How models/general.onnx is trained: mostly on random scenarios, and the rest on the built-in ones.
format: 1
steps: 1500
mix: {random: 0.76, congested: 0.04, disaster: 0.04, endurance: 0.04, disaster_field: 0.06}
features: extended
width: 64
episodes: 24
round_steps: 12
replay_rounds: 48
validations: 6
objective: {fairness: 0.8, latency: 0}
