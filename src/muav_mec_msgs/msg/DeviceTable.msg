# Broadcast at the start of a slot: every device's task and state. Arrays are indexed by device id.

SlotStamp stamp
float32 answer_within_s    # A commit later than this misses the slot. 0: the slot waits for every UAV.

float32[] position_m       # x, y of device 0, then of device 1, and so on, in the map frame.
float64[] battery_j
float32[] success_rate     # Share of the device's tasks so far that were done in time.
float32[] bits
float32[] cycles_per_bit
float32[] deadline_s
