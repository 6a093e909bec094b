"""What a UAV's gateway and the broker tell each other. Times are relative, so no clocks need agree."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveInt, TypeAdapter

ANSWER_S = 0.01  # Work ends this long before its deadline, which leaves the answer time to arrive.
WAIT_SHARE = 0.4  # By default, a task that has no grant after this share of its deadline is refused.
NOBODY = -1


class Refusal(Exception):
    """The answer to a task that gets no result."""

    def __init__(self, status: int, reason: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(reason)
        self.status, self.headers = status, headers or {}


class _Message(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Post(_Message):
    kind: Literal["post"] = "post"
    task: str
    device: int
    service: str
    body_bytes: PositiveInt
    deadline_s: float
    wait_s: float
    redirected: bool = False  # Then the broker has the task already.


class Done(_Message):
    kind: Literal["done"] = "done"
    task: str
    success: bool
    uplink_bps: NonNegativeFloat | None = None  # As measured, if the link was used.
    backhaul_bps: NonNegativeFloat | None = None


class ServerState(_Message):
    kind: Literal["server"] = "server"
    is_reachable: bool


class Grant(_Message):
    kind: Literal["grant"] = "grant"
    task: str
    alpha: float  # The share that the UAV computes.
    uplink_bps: float
    backhaul_bps: float


class Redirect(_Message):
    kind: Literal["redirect"] = "redirect"
    task: str
    uav: int


class Decline(_Message):
    kind: Literal["decline"] = "decline"
    task: str
    reason: str
    retry_s: float = 0.0  # Above zero, the device is past one of its limits.


class Holders(_Message):
    kind: Literal["holders"] = "holders"
    uavs: tuple[int, ...]  # The one that holds each device's lease, or NOBODY.


Verdict = Grant | Redirect | Decline
ToBroker = Post | Done | ServerState
ToGateway = Verdict | Holders
TO_BROKER: TypeAdapter[ToBroker] = TypeAdapter(Annotated[ToBroker, Field(discriminator="kind")])
TO_GATEWAY: TypeAdapter[ToGateway] = TypeAdapter(Annotated[ToGateway, Field(discriminator="kind")])
