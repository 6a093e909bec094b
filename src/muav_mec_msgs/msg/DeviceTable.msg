# Broadcast at the start of a slot: every device's task and state. Arrays are indexed by device id.

SlotStamp stamp
float32 answer_within_s    # A commit later than this misses the slot. 0: the slot waits for every UAV.

float32[] position_m       # x, y of device 0, then of device 1, and so on, in the map frame.
float64[] battery_j
float32[] success_rate     # Share of the device's tasks so far that were done in time.
float32[] bits             # Of the first waiting task; 0 with none, or while the device uploads.
float32[] cycles_per_bit
float32[] deadline_s       # The time that the task has left.

# Each of the rest may be empty: where devices stand still, and where no task outlives its slot.
float32[] velocity_mps     # As position_m.
float32[] queue            # Four for each device: the tasks waiting, the seconds that the first has waited,
                           # the seconds until its own CPU is free, and 1 if a task just found the queue full.
float64[] held             # Six for each UAV, of its tasks from earlier slots: hertz of uplink, of backhaul,
                           # of server CPU and of its own CPU, their number, and the seconds until the
                           # backhaul has sent them.
