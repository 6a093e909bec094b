"""Ctrl-C and SIGTERM as a flag, so that a process ends between two pieces of work and not inside one."""

import signal


class StopSignals:
    def __init__(self) -> None:
        self.received = 0  # The signal's number.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._note)
        # The launch files hold Ctrl-C back while an interpreter starts, where it would print a traceback.
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])

    def _note(self, number: int, _: object) -> None:
        self.received = number
