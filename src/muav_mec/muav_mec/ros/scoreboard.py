"""The figures of a run on ROS 2: the model's metrics, and how well the nodes kept time."""

import numpy as np

from muav_mec.model.metrics import Tally
from muav_mec.model.records import Outcome
from muav_mec.model.scenario import Scenario


class Scoreboard:
    def __init__(self, scenario: Scenario) -> None:
        self.tally = Tally(scenario)
        self.slots = self.missed_slots = 0
        self._exchange_s = np.empty(scenario.slots, np.float32)
        self._first_closed_s = self._last_closed_s = 0.0

    def add(self, outcome: Outcome, opened_s: float, closed_s: float, missed: bool) -> None:
        self.tally.add(outcome)
        if not self.slots:
            self._first_closed_s = closed_s
        self._last_closed_s = closed_s
        self._exchange_s[self.slots] = closed_s - opened_s
        self.slots += 1
        self.missed_slots += missed

    def summary(self) -> dict[str, float | None]:
        """Times leave out slot 0, which waits for the nodes to start."""
        exchange_s = self._exchange_s[1 : self.slots]
        timed = len(exchange_s)
        figures = self.tally.summary()
        figures["slots"], figures["missed_slots"] = self.slots, self.missed_slots
        figures["slots_per_s"] = timed / (self._last_closed_s - self._first_closed_s) if timed else None
        for percent in (50, 99):
            figures[f"exchange_p{percent}_s"] = float(np.percentile(exchange_s, percent)) if timed else None
        return figures
