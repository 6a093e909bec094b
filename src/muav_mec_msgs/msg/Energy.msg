# One UAV's battery at the start of a slot.

SlotStamp stamp

float64 battery_j  # At 0 the UAV is out of service.
