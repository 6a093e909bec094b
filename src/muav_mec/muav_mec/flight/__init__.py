"""Real vehicles: the MAVLink link, who steers, the pre-flight test and rehearsals. Needs no ROS."""
