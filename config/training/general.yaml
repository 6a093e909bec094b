# How models/general.onnx is trained, on congested_field: most rounds play a random scenario instead.
format: 1
steps: 20000
mix: {random: 0.72, congested: 0.02, disaster: 0.05, endurance: 0.02, disaster_field: 0.11, bursty: 0.02, convoy: 0.04}
features: all
width: 64
episodes: 24
round_steps: 24
replay_rounds: 64
learning_rate: 0.003
validations: 2
objective: {fairness: 1.5, latency: 0}
