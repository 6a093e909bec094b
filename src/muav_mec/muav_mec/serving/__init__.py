"""Real tasks: devices post them over HTTPS, the allocation decides, and workers compute. No ROS."""
