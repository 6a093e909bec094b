"""From bids to an association that keeps C1 and C2."""

import numpy as np

from muav_mec.model.arrays import Array, membership
from muav_mec.model.records import UNSERVED


def match(bid: Array, room: int) -> Array:
    """Take bids [batch, uav, device] above zero in descending order, ties to the lowest ids.

    Each device is taken once, and a UAV takes at most `room`. Deferred acceptance gives the result
    of that walk for a whole batch in a few rounds.
    """
    bid = np.where(bid > 0, bid, 0)
    while True:
        best = bid.argmax(1)
        held = membership(best, bid.shape[1]) & (bid > 0)
        episode, uav = np.nonzero(held.sum(-1) > room)
        if not len(episode):
            return np.where(held.any(1), best, UNSERVED)
        # A full UAV turns down for good all bids below its best `room`, also those not yet made.
        bids, kept = bid[episode, uav], held[episode, uav]
        order = np.argsort(-bids, axis=-1, kind="stable")
        in_order = np.take_along_axis(kept, order, -1)
        refused = np.empty_like(kept)
        np.put_along_axis(refused, order, in_order.cumsum(-1) - in_order >= room, -1)
        bid[episode, uav] = np.where(refused, 0, bids)
