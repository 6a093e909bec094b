# What one UAV asks of the ground server in one slot. Arrays are indexed by device id.
# A weight is the logarithm of a factor on the server's own rule, so 0 keeps that rule.

SlotStamp stamp

float32[] bid             # The highest bid above 0 wins the device.
float32[] priority        # The lowest are shed when not all tasks fit.
float32[] uplink_weight
float32[] cpu_weight      # Claim on the UAV's CPU; the server computes the rest of the task.
float32[] device_power_w
float32[] local           # Above 0, the device computes the task itself if it would be on time.
float32 backhaul_weight
float32 uav_power_w
geometry_msgs/Vector3 velocity_mps  # Wanted, in the map frame.

# What the UAV reports of itself. The server has no other knowledge of it.
Channel channel
Energy energy
geometry_msgs/Point position_m
geometry_msgs/Vector3 flown_mps  # Velocity in the last slot.

bool alone  # It has had no grants lately, and serves this slot on its fixed share. An empty grant ends that.
