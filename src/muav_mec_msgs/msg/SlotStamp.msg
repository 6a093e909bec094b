# The slot that a message belongs to. A receiver drops and counts one of another run or of a closed slot.

uint32 run   # The same for all nodes of one launch.
uint32 slot  # From 0.
