"""The largest scenario that is accepted. It imports nothing, as the command line needs it for --help."""

MAX_UAVS = 100
MAX_SLOTS = 1_000_000
