# How models/disaster.onnx is trained.
format: 1
steps: 12000
