# What a UAV with an autopilot tells its peers and the source of tasks, in the map frame.
# Sent 12.5 times a second while its position is valid.

geometry_msgs/Point position_m
geometry_msgs/Vector3 velocity_mps
float64 battery_j  # The share that is left, times the scenario's uavs.battery_j.

float32 age_s      # Of the pose, when it was sent.
float32 doubt_m    # How much further than limits.position_error_m the position may be off.
bool disarmed
bool on_ground
bool piloted       # In the air and not steered through the safety filter, so peers get out of its way.
bool queued        # It waits for its turn to take off.
float64[] claim_m  # East and north of where it needs room to climb or descend; or empty.
bool[] hears       # For each UAV of the fleet, whether this one hears it.
