# What came of one slot's tasks. Arrays are indexed by device id.

int16 UNSERVED=-1

SlotStamp stamp

int16[] association     # Id of the UAV that served the device, or UNSERVED.
float32[] alpha         # Share of the task that the UAV computed.
float32[] latency_s     # Infinite if unserved.
bool[] success
float32[] success_rate  # This slot included.
