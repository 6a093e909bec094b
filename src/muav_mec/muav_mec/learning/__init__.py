"""MU-SAC on torch, and its export to ONNX."""
