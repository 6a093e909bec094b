"""Faults that a scenario schedules. They affect nodes and links, so only a run on ROS 2 injects them."""

from typing import Literal, Self

from pydantic import Field, model_validator

from muav_mec.config.schema import Positive, Section


class Fault(Section):
    # link_delay and link_loss affect only the messages between the UAVs and the ground server.
    kind: Literal[
        "lose_uav", "lose_server", "partition", "packet_loss", "bad_messages", "link_delay", "link_loss"
    ]
    from_s: float = Field(0.0, ge=0)
    until_s: float | None = None  # None: to the end.
    uav: int | None = Field(None, ge=0)
    share: float | None = Field(None, gt=0, le=1)  # Of the messages.
    delay_s: Positive | None = None  # Added to each message.

    @model_validator(mode="after")
    def _keys_suit_kind(self) -> Self:
        wanted = {
            "uav": self.kind in ("lose_uav", "partition"),
            "share": self.kind in ("packet_loss", "bad_messages", "link_loss"),
            "delay_s": self.kind == "link_delay",
        }
        for key, is_wanted in wanted.items():
            if is_wanted != (getattr(self, key) is not None):
                raise ValueError(f"kind: {self.kind} {'needs' if is_wanted else 'takes no'} '{key}'")
        if self.until_s is not None and self.until_s <= self.from_s:
            raise ValueError("'until_s' must be later than 'from_s'")
        return self

    def lasts_at(self, time_s: float) -> bool:
        return self.from_s <= time_s and (self.until_s is None or time_s < self.until_s)
