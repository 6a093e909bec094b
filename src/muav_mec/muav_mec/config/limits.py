"""The largest scenario that is accepted. It imports nothing, as the command line needs it for --help."""

MAX_UAVS = 100
MAX_SLOTS = 1_000_000
MAX_HOURS = 1000  # Of a mission that is sampled. One that is played in full has MAX_SLOTS.
MAX_DEADLINE_SLOTS = 250  # A longer deadline is most likely in milliseconds by mistake.


def overlong(deadline_s: float, longest_s: float) -> str:
    return (
        f"{deadline_s:g} s is over the {longest_s:g} s that these slots allow; "
        f"for milliseconds write {deadline_s / 1000:g}, or raise slot_s"
    )
