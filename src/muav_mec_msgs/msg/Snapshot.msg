# All that the picture shows of one slot. It is sent at a low rate, so that drawing costs the control loop
# the same however fast that runs.

std_msgs/Header header  # Simulated time at the slot's end, and the map frame.

float32[] device_position_m   # x, y of each device in turn.
Beacons fleet                 # At the slot's end.
float64[] uav_battery_j
Outcome outcome
Metrics metrics

# From the latest commit of each UAV that is not silent.
int16[] lease_holder  # For each device, the UAV whose lease has it, or -1.
bool[] alone          # For each UAV, whether it serves without the ground server.
