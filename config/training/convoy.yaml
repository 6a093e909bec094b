# How models/convoy.onnx is trained.
format: 1
steps: 2000
look_ahead_s: 4
validations: 4
objective: {fairness: 1, latency: 0}
