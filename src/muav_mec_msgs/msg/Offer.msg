# One UAV's part of the fleet's action in one slot, which it commits to the source of tasks. In the exchange
# the ground server first sends it as a grant. Each float32 array has one entry for each of `devices`.

SlotStamp stamp

uint16[] devices          # Ids of the devices to serve.
float32[] device_power_w  # The device's transmit power.
float32[] uplink_hz       # The device's share of the uplink band.
float32[] alpha           # Share of the task that the UAV computes, in [0, 1]; the server does the rest.
float32[] uav_cpu_hz      # The task's share of the UAV's CPU.
float32[] server_cpu_hz   # The task's share of the server's CPU. Under leases the server divides its CPU
                          # among the work that reaches it, and any value above 0 only asks for that.

# For how many slots each task holds its band and its CPU. If empty, it holds both until its deadline.
float32[] uplink_slots
float32[] cpu_slots

uint16[] local            # Ids of the devices that are to compute their tasks themselves.
uint16[] wanted           # Ids of the devices that had a bid. It only serves to explain failures.

float32 uav_power_w       # The UAV's transmit power on the backhaul.
float32 backhaul_hz       # The UAV's share of the backhaul band.
geometry_msgs/Vector3 velocity_mps  # Commanded, in the map frame.
float32 delay_s           # The time that deciding took. The scenario's delay is charged if it is longer.

bool alone                # In a commit: made without the server, so nothing is forwarded.

# In a commit under leases, the lease in force; otherwise empty.
uint16[] lease_devices
float64[] lease_hz        # As a lease's `budget_hz`.
