# Where the fleet is at the start of a slot, in the map frame. It is all that a UAV hears of its peers.
# One message holds all beacons, so that traffic grows with the fleet's size and not with its square.

SlotStamp stamp

float64[] position_m    # x, y, z of UAV 0, then of UAV 1, and so on.
float64[] velocity_mps  # Likewise; as flown in the last slot.
bool[] in_service       # False once the battery is empty.
float32[] age_s         # Of the pose. A UAV whose pose is old is kept away from; infinite if never heard.
bool[] silent           # It has not committed for a while. It must not transmit in this slot, its
                        # lease is void, and the server hands out what it held.
