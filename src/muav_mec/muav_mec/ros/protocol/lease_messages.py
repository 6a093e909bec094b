"""Between the records of the lease protocol, in a batch of one, and its messages."""

from collections.abc import Sequence

import numpy as np
from muav_mec_msgs import msg

from muav_mec.allocation.leases import Holding, Lease, Report, nothing
from muav_mec.allocation.load import Load
from muav_mec.ros.protocol.convert import fill

LOAD_FIELDS = Load._fields[:-1]  # Those with a value for each device.


def to_holding(ids: Sequence[int], budget_hz: Sequence[float], devices: int) -> Holding:
    holding = nothing(1, devices)
    holding.devices[0, ids], holding.budget_hz[0] = True, budget_hz
    return holding


def to_report(run: int, report: Report, awaited: bool) -> msg.Report:
    message = msg.Report(
        stamp=msg.SlotStamp(run=run, slot=report.slot),
        server=report.server,
        awaited=awaited,
        silent=list(report.silent),
        backhaul_gain=report.load.backhaul_gain.item(),
    )
    load = dict(zip(LOAD_FIELDS, report.load, strict=False))
    return fill(
        message, devices=report.holding.devices.nonzero()[1], budget_hz=report.holding.budget_hz, **load
    )


def from_report(message: msg.Report) -> Report:
    means = [np.asarray(getattr(message, name))[None, None] for name in LOAD_FIELDS]
    load = Load._make([*means, np.full((1, 1), message.backhaul_gain, np.float32)])
    holding = to_holding(message.devices, message.budget_hz, len(message.gain))
    return Report(message.stamp.slot, message.server, holding, tuple(message.silent), load)


def to_lease(run: int, lease: Lease) -> msg.Lease:
    stamp = msg.SlotStamp(run=run, slot=lease.report_slot)
    message = msg.Lease(stamp=stamp, server=lease.server, number=lease.number, first_slot=lease.first_slot)
    return fill(message, devices=lease.holding.devices.nonzero()[1], budget_hz=lease.holding.budget_hz)


def from_lease(message: msg.Lease, devices: int) -> Lease:
    holding = to_holding(message.devices, message.budget_hz, devices)
    return Lease(message.server, message.number, message.stamp.slot, message.first_slot, holding)
