"""Describing, starting and ending the processes of a run. Only `launching` and `rehearsal` import ROS 2."""
