# How models/bursty.onnx is trained. Its episodes have enough slots for queues to build up.
format: 1
steps: 2000
episodes: 24
episode_steps: 100
validations: 4
objective: {fairness: 1, latency: 0}
