"""From what a UAV sees to what the fleet does. Needs neither torch nor ROS."""
