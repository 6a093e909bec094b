"""Carries out the operator's orders on one vehicle, and tells what came of each."""

from pathlib import Path

from muav_mec.config.fleet_file import Fleet
from muav_mec.flight.authority import Control
from muav_mec.flight.memory import Memory, recall, store
from muav_mec.flight.offboard import OUTAGE_S, OffboardController
from muav_mec.flight.orders import Order, OrderBook, Reply, Word

_LAPSE_S = 3.0  # A vehicle does not arm if the order to take off has not been repeated for so long.
# An order fails after this long. The second is for take-offs and landings, which may queue.
_PATIENCE_S, _LONG_PATIENCE_S = 30.0, 900.0


class Dispatcher:
    def __init__(self, fleet: Fleet, uav: int, folder: Path) -> None:
        """`folder` is for the flight log, and for what must outlast this process."""
        self.controller = controller = OffboardController(fleet, uav, folder)
        self._book, self._path = OrderBook(), folder / f"uav_{uav}.json"
        self._memory = recall(self._path)
        controller.is_stopped = self._memory.stopped
        controller.autopilot.overstated_share = self._memory.overstated_share

    def tell(self, word: Word, number: int, is_repeat: bool, now_s: float, unfit: str = "") -> Reply:
        """If this computer must not be given a vehicle, `unfit` says why."""
        order, book = Order(word, number, now_s), self._book
        if not (reply := book.screen(order, is_repeat)):
            is_handed_over = word in (Word.TAKEOFF, Word.STEER, Word.RESUME)
            if refusal := self._refusal(word, now_s) or unfit * is_handed_over:
                return book.note(order, Reply(False, refusal))
            if word is Word.RELEASE:  # It leaves an open order as it is.
                self._remember(stopped=False)
                return book.note(order, Reply(True, self.activity()))
            book.accept(order)
            self._obey(word, now_s)
            self._settle(now_s)
            reply = book.screen(order, True)
        assert reply is not None
        return reply if reply.finished else reply._replace(text=self.activity())

    def tick(self, now_s: float) -> None:
        controller = self.controller
        if controller.authority.from_ground and now_s - self._book.asked_s > _LAPSE_S:
            controller.call_off("the order to take off was not repeated", now_s)
        controller.tick(now_s)
        self._settle(now_s)
        if controller.authority.streams or controller.autopilot.beat.armed:
            self._remember(controller.is_stopped)

    def activity(self) -> str:
        controller = self.controller
        waiting = f", waiting for {controller.waits_for}" * bool(controller.waits_for)
        return f"{controller.control} in {controller.autopilot.mode_name}{waiting}"

    def _remember(self, stopped: bool) -> None:
        self.controller.is_stopped, overstated_share = stopped, self.controller.autopilot.overstated_share
        if (stopped, overstated_share) != (self._memory.stopped, self._memory.overstated_share):
            self._memory = Memory(stopped=stopped, overstated_share=overstated_share)
            store(self._path, self._memory)

    def _refusal(self, word: Word, now_s: float) -> str | None:
        controller = self.controller
        autopilot, authority = controller.autopilot, controller.authority
        if word.halts or word is Word.RELEASE:
            return None
        if controller.is_stopped and word is not Word.LAND:
            return "it is stopped; give release first"
        if not autopilot.is_heard(now_s):
            return f"the autopilot is not heard: {autopilot.link.fault}"
        if not autopilot.beat.armed:
            is_in_order = word in (Word.TAKEOFF, Word.HOME, Word.LAND)
            return None if is_in_order else "the vehicle is not flying; finish the take-off first"
        if authority.is_idle and (refusal := self._why_not_ours(word)):
            return refusal
        if authority.control in (Control.RELEASING, Control.LANDING):
            return None if word in (Word.HOME, Word.LAND) else "it is landing"
        if word is Word.STEER and authority.steers and controller.guidance.is_battery_low:
            return "it returns on a low battery"
        if word is Word.STEER and now_s - controller.guidance.wanted_s > OUTAGE_S:
            return "no tasks are coming, so the policy has nothing to go by"
        return None

    def _why_not_ours(self, word: Word) -> str | None:
        autopilot, authority = self.controller.autopilot, self.controller.authority
        beat, dialect = autopilot.beat, autopilot.dialect
        if beat.failsafe and beat.mode != dialect.timeout_mode:
            return f"a failsafe has the vehicle, in {autopilot.mode_name}"
        if beat.mode not in dialect.free_modes:
            return f"the vehicle is in {autopilot.mode_name}; only its pilot may end that"
        if word is Word.TAKEOFF:
            return "the vehicle is armed already"
        is_left_to_us = authority.control is Control.WAITING and (
            word is Word.STEER or beat.mode == dialect.steered_mode
        )
        if not (is_left_to_us or word is Word.RESUME):
            why = authority.reason if authority.control is Control.YIELDED else "the pilot has the vehicle"
            return f"{why}; once its pilot agrees, give resume --id {self.controller.uav}"
        if not autopilot.is_flying:
            return "the vehicle is not flying; finish the take-off first"
        return "the autopilot has told no home" if word is Word.HOME and autopilot.home_m is None else None

    def _obey(self, word: Word, now_s: float) -> None:
        controller = self.controller
        guidance, is_armed = controller.guidance, controller.autopilot.beat.armed
        controller.alarms.acknowledge()
        if word.halts or (word is not Word.TAKEOFF and not is_armed):
            controller.call_off(f"{word} came first", now_s)
        goal = Word.HOLD if word.halts or word is Word.RESUME else word
        if controller.authority.is_idle:
            if not word.halts and (is_armed or word is Word.TAKEOFF):
                controller.take_over(goal, now_s)
        elif word not in (Word.TAKEOFF, Word.RESUME):
            # A return that began again would climb back to its altitude.
            is_returning_already = word is Word.HOME and guidance.goal is Word.HOME
            if not (is_returning_already or (word is Word.HOLD and guidance.is_battery_low)):
                guidance.aim(goal)
        if word is Word.STOP:
            self._remember(stopped=True)

    def _settle(self, now_s: float) -> None:
        if (order := self._book.open) and (outcome := self._outcome(order, now_s)):
            self._book.close(*outcome)

    def _outcome(self, order: Order, now_s: float) -> tuple[bool, str] | None:
        controller, word = self.controller, order.word
        authority, guidance, autopilot = controller.authority, controller.guidance, controller.autopilot
        lands = word in (Word.HOME, Word.LAND)
        if authority.is_idle:
            if word.halts:
                return True, f"{self.activity()}; nothing is commanded"
            if lands and not autopilot.beat.armed:
                return True, "on the ground and disarmed"
            return False, ": ".join(filter(None, [authority.reason, autopilot.complaint(now_s)]))
        if authority.control in (Control.RELEASING, Control.LANDING) and not lands:
            return False, "the autopilot goes on landing"
        if authority.control is Control.ENGAGED:
            if guidance.is_battery_low and not lands:
                return False, "it returns on a low battery; stop would halt it"
            if word in (Word.STEER, Word.HOME) and guidance.goal is not word:
                return False, "; ".join(controller.alarms.active(now_s))
            has_arrived = guidance.is_in_band if word is Word.TAKEOFF else guidance.is_still
            if autopilot.has_pose(now_s) and not lands and (word in (Word.STEER, Word.RESUME) or has_arrived):
                return True, self.activity()
        if now_s - order.since_s > (_LONG_PATIENCE_S if lands or word is Word.TAKEOFF else _PATIENCE_S):
            return False, f"it is still {self.activity()}"
        return None
