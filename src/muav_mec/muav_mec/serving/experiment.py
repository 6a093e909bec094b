"""One run of the load generator: its tasks, and its measured metrics beside the prediction."""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any

import numpy as np

from muav_mec.config.fleet_file import load_fleet, load_serving
from muav_mec.config.serving import Serving
from muav_mec.errors import InputError
from muav_mec.model.slot import jain_index
from muav_mec.serving import services
from muav_mec.serving.load import Arrival, Record
from muav_mec.serving.prediction import draw_arrivals, successes

_REFUSED = (HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)


class Experiment:
    def __init__(
        self, fleet: Path, folder: Path, load: float, seconds: float, seed: int, extra: Sequence[Arrival] = ()
    ) -> None:
        """The `extra` tasks come on top of the load."""
        (self.scenario, self.serving), self._policy = load_serving(fleet), load_fleet(fleet).policy
        self._seed = seed
        results = _sample_results(self.serving) if load or extra else []
        self.arrivals = sorted([*draw_arrivals(self.scenario, self.serving, load, seconds, seed), *extra])
        plan, self._records = folder / "plan.json", folder / "records.json"
        plan.write_text(json.dumps({"arrivals": self.arrivals, "seconds": seconds, "results": results}))
        files = map(str, (fleet, plan, self._records))
        self.command = (sys.executable, "-P", "-m", "muav_mec.serving.load", *files)

    @property
    def has_started(self) -> bool:
        return self._records.exists()

    def records(self) -> list[tuple[Arrival, Record]]:
        """Each task that had ended when the load generator stopped, with its record."""
        records = json.loads(self._records.read_text()) if self.has_started else {}
        return sorted((self.arrivals[int(index)], Record(*record)) for index, record in records.items())

    def metrics(self) -> dict[str, float | None]:
        """As the devices saw them. A task succeeds if its device has the right result by its deadline."""
        if not (ended := self.records()):
            return {"tasks": 0}
        tasks, records = zip(*ended, strict=True)
        is_success = np.array([record.succeeds(task) for task, record in ended])
        devices = np.array([task.device for task in tasks])
        arrived = np.bincount(devices)
        rates = np.bincount(devices, is_success) / arrived.clip(1)
        served = [record for record, success in zip(records, is_success, strict=True) if success]
        statuses = Counter(record.status for record in records)
        refusals_s = [record.latency_s for record in records if record.status in _REFUSED]
        # On a computer that is too busy, the generator sends its tasks late.
        min_offset_s = min(offsets_s := [record.sent_s - task.at_s for task, record in ended])
        late = sum(each.status == HTTPStatus.OK and each.latency_s > task.deadline_s for task, each in ended)
        predicted = successes(self.scenario, self.serving, self._policy, tasks, self._seed)
        return {
            "success_rate": float(is_success.mean()),
            "predicted_success_rate": float(predicted.mean()),
            "jain": float(jain_index(rates, arrived.astype(np.float32))),
            "worst_device": float(rates[arrived > 0].min()),
            **{
                f"latency_p{percent}_s": _percentile([record.latency_s for record in served], percent)
                for percent in (50, 95, 99)
            },
            "overhead_p50_s": _percentile([record.latency_s - record.own_s for record in served], 50),
            "refusal_p50_s": _percentile(refusals_s, 50),
            "tasks": len(tasks),
            "refused": len(refusals_s),
            "late": late + statuses[HTTPStatus.GATEWAY_TIMEOUT],
            "service_errors": statuses[HTTPStatus.INTERNAL_SERVER_ERROR],
            "unanswered": statuses[0],
            "wrong_results": sum(not record.is_right for record in records),
            "send_lag_p99_s": _percentile([each - min_offset_s for each in offsets_s], 99),
        }


def _sample_results(serving: Serving) -> list[Any]:
    """The right result of each item that the load is made of, from calling the first service directly."""
    service = serving.services[0]
    if not service.item_bytes:
        raise InputError(f"{service.name}: the load is batches for the first service; give its item_bytes")
    function, items = services.load(service), services.sample_items(service, serving.max_body_bytes)
    with services.errors_reported(service):
        return [json.loads(services.compute(function, service, item)) for item in items]


def _percentile(values: list[float], percent: int) -> float | None:
    return float(np.percentile(values, percent)) if values else None
