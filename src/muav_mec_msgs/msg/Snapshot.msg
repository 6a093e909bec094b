# All that the picture shows of one slot. It is sent at a low rate, so that drawing costs the control loop
# the same however fast that runs.

std_msgs/Header header  # Simulated time at the slot's end, and the map frame.

float32[] device_position_m   # x, y of each device in turn.
Beacons fleet                 # At the slot's end.
float64[] uav_battery_j
Outcome outcome
Metrics metrics
