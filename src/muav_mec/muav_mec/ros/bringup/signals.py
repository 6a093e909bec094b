"""Ctrl-C and SIGTERM as a flag, so that a process ends between two pieces of work and not inside one."""

import signal


class StopSignals:
    def __init__(self) -> None:
        self.received = 0  # The signal's number.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._note)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])  # Our nodes start with it held back.

    def _note(self, number: int, _: object) -> None:
        self.received = number
