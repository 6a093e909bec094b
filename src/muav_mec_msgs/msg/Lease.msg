# What the ground server lends one UAV. The UAV keeps it until it takes another, or is marked silent.

SlotStamp stamp      # Of the report that it answers.
uint64 server        # Differs each time that the server starts.
uint64 number        # Counts up. With 0 it lends nothing, and only tells the UAV which server to name.
uint32 first_slot

uint16[] devices
float64[] budget_hz  # Uplink band, backhaul band, and the share of the server's CPU to plan with.
