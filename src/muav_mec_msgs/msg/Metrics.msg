# How the run has gone, up to and including the stamp's slot.

SlotStamp stamp

float64 success_rate     # Tasks done in time over tasks generated.
float64 jain             # Jain's index of the devices' success rates.
float64 worst_device     # The lowest success rate of any device.
float64 reward           # The paper's reward, summed.
uint32 missed_slots      # Slots that closed without a commit from every UAV.
uint32 dropped_messages  # Commits that were late, repeated, malformed or of another run.
