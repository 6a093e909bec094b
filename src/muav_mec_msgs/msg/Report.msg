# What one UAV tells the ground server under leases: once in each renewal period, and again to confirm what
# the answer took away. From here on it takes only leases that answer this report.

SlotStamp stamp
uint64 server           # The only server whose answer counts; 0 if it has heard of none.
bool awaited            # The slot waits for every node, so the server waits for every report.

# All that it holds from this slot on.
uint16[] devices
float64[] budget_hz     # Uplink band, backhaul band, and its share of the server's CPU.

bool[] silent           # Of each UAV, as in this slot's beacons.

# Running means over the recent slots, by device id.
float32[] arrivals      # Tasks in a slot.
float32[] bits_per_s    # The tasks' bits over their deadlines.
float32[] cycles_per_s
float32[] bids          # The share of the tasks for which its policy bid.
float32[] gain
float32[] success_rate  # The latest.
float32 backhaul_gain   # 0 if the UAV is out of service.
