"""The ROS 2 nodes and what starts them. Only the trainer node loads torch."""
