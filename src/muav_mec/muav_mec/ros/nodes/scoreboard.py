"""The metrics of a run on ROS 2: the model's metrics, and how well the nodes kept time and order."""

from collections.abc import Mapping

import numpy as np
from muav_mec_msgs import msg

from muav_mec.config.scenario import Scenario
from muav_mec.model.constraints import ROUNDING
from muav_mec.model.records import BACKHAUL, UPLINK, Outcome, State
from muav_mec.study.metrics import MetricsAccumulator

_TIMED_SLOTS = 10_000  # The latest.


class Scoreboard:
    def __init__(self, scenario: Scenario) -> None:
        self.metrics, self._scenario = MetricsAccumulator(scenario), scenario
        self.slots = self.missed_slots = self._slots_alone = self._oversubscribed_slots = 0
        self._exchange_s = np.full(_TIMED_SLOTS, np.nan, np.float32)
        self.used_leases = False
        self._first_opened_s = self._last_opened_s = 0.0

    def add(
        self,
        state: State,
        outcome: Outcome,
        commits: Mapping[int, msg.Offer],
        opened_s: float,
        closed_s: float,
    ) -> None:
        """Times leave out slot 0, which waits for the nodes to start."""
        self.metrics.add(outcome)
        if self.slots:
            self._exchange_s[self.slots % _TIMED_SLOTS] = closed_s - opened_s
        if self.slots == 1:
            self._first_opened_s = opened_s
        self._last_opened_s = opened_s
        self.slots += 1
        self.missed_slots += len(commits) < self._scenario.uavs.count
        self._slots_alone += any(commit.alone for commit in commits.values())
        radio, offers = self._scenario.radio, commits.values()
        uplink_hz = sum(sum(offer.uplink_hz) for offer in offers)
        backhaul_hz = sum(offer.backhaul_hz for offer in offers)
        for uav, held in enumerate(state.held[0].tolist() if state.held.size else ()):
            uplink_hz += held[UPLINK]
            backhaul_hz += max(held[BACKHAUL] - (commits[uav].backhaul_hz if uav in commits else 0), 0)
        fullest = max(uplink_hz / radio.uplink_hz, backhaul_hz / radio.backhaul_hz)
        self._oversubscribed_slots += fullest > 1 + ROUNDING
        self.used_leases |= any(offer.lease_hz for offer in offers)

    def summary(self) -> dict[str, float | None]:
        metrics = self.metrics.summary() | {
            "slots": self.slots,
            "missed_slots": self.missed_slots,
            "slots_alone": self._slots_alone,
            "oversubscribed_slots": self._oversubscribed_slots,
        }
        lasted_s = self._last_opened_s - self._first_opened_s
        metrics["slots_per_s"] = (self.slots - 2) / lasted_s if self.slots > 2 else None
        for percent in (50, 99):
            exchange_s = float(np.nanpercentile(self._exchange_s, percent)) if self.slots > 1 else None
            metrics[f"exchange_p{percent}_s"] = exchange_s
        return metrics
