# How models/endurance.onnx is trained. Batteries vary, so that it learns to spend what it has.
format: 1
steps: 4000
vary:
  devices.battery_j: [0.1, 1]
