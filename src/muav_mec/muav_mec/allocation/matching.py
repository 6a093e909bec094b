"""From bids to an association that keeps C1 and C2."""

import numpy as np

from muav_mec.model.arrays import Array, membership, namespace, repeat_while, smallest_first
from muav_mec.model.records import UNSERVED


def match(bid: Array, room: int) -> Array:
    """Take bids [batch, uav, device] above zero in descending order, ties to the lowest ids.

    Each device is taken once, and a UAV takes at most `room`. Deferred acceptance gives the result
    of that walk for a whole batch in a few rounds.
    """
    xp, (_, uavs, devices) = namespace(bid), bid.shape

    def accept(bid: Array) -> tuple[Array, Array, Array]:
        association = xp.where(bid.any(1), bid.argmax(1), UNSERVED)
        return membership(association, uavs).sum(-1) > room, bid, association

    def refuse(bid: Array, association: Array) -> tuple[Array, Array, Array]:
        """A full UAV turns down for good all bids below its best `room`, also those not yet made."""
        held = xp.where(membership(association, uavs), bid, 0)
        last = smallest_first(-held, room)[..., -1:]
        lowest = xp.take_along_axis(held, last, axis=-1)
        return accept(xp.where((bid < lowest) | (bid == lowest) & (np.arange(devices) > last), 0, bid))

    overfull, *accepted = accept(xp.where(bid > 0, bid, 0))
    return repeat_while(overfull, refuse, *accepted)[1]
