"""Drones as flying edge servers: simulator, MU-SAC training, ONNX export and ROS 2 nodes."""
