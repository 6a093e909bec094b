# How models/congested.onnx is trained. Some rounds draw another fleet, so that one file serves any.
format: 1
steps: 4000
batch: 96
learning_rate: 0.008
objective: {fairness: 0.8, latency: 0}
varied_share: 0.3
vary:
  uavs.count: [2, 8]
