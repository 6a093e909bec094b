"""The operator's orders. One is repeated until its outcome is known, and is carried out only once."""

import math
from enum import StrEnum, auto
from typing import NamedTuple

_REMEMBERED = 32
_OVERTAKING_S = 15.0  # For how long an older order may still be on its way.


class Word(StrEnum):
    TAKEOFF = auto()
    STEER = auto()
    RESUME = auto()
    HOLD = auto()
    STOP = auto()
    RELEASE = auto()
    HOME = auto()
    LAND = auto()

    @property
    def halts(self) -> bool:
        return self in (Word.HOLD, Word.STOP)


class Reply(NamedTuple):
    success: bool
    text: str
    finished: bool = True


class Order(NamedTuple):
    word: Word
    number: int  # The operator's clock when it was given, in nanoseconds.
    since_s: float


class OrderBook:
    def __init__(self) -> None:
        self.open: Order | None = None
        self.asked_s = -math.inf  # When the open order last came.
        self._latest = Order(Word.HOLD, 0, -math.inf)
        self._replies: dict[int, Reply] = {}

    def screen(self, order: Order, is_repeat: bool) -> Reply | None:
        """The reply to an order that must not be carried out now."""
        if order.number in self._replies:
            return self._replies[order.number]
        if self.open and order.number == self.open.number:
            self.asked_s = order.since_s
            return Reply(False, "", finished=False)
        if order.word.halts:
            return None
        if is_repeat:
            return Reply(False, "the node has started again meanwhile")
        if order.number < self._latest.number and order.since_s - self._latest.since_s < _OVERTAKING_S:
            return self.note(order, Reply(False, f"a later {self._latest.word} came first"))
        return None

    def accept(self, order: Order) -> None:
        self.close(False, f"{order.word} took its place")
        self.open = self._latest = order
        self.asked_s = order.since_s

    def close(self, success: bool, text: str) -> None:
        if self.open:
            self.note(self.open, Reply(success, text))
        self.open = None

    def note(self, order: Order, reply: Reply) -> Reply:
        self._replies[order.number] = reply
        if len(self._replies) > _REMEMBERED:
            del self._replies[next(iter(self._replies))]
        return reply
