"""Describing, starting and ending the processes of a run. Only `launching` needs ROS 2."""
