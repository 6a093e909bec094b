# One UAV's links in one slot, as measured: linear power gains with fading included.

SlotStamp stamp

float32[] gain         # From each device, by device id.
float32 backhaul_gain  # To the ground server.
