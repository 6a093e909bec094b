# How models/paper.onnx is trained. Every task fits here, so finishing early is what is left to learn.
format: 1
steps: 2000
objective: {latency: 0.5}
