"""The fleet file's `serving` section: the services, the addresses, and the limits on each device."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from muav_mec.config.schema import Positive, Section

_MOST_BODY_BYTES = 100_000_000


def _address(address: str) -> str:
    found = re.fullmatch(r"([A-Za-z0-9][A-Za-z0-9.-]*):(\d{1,5})", address, re.ASCII)
    if not (found and 0 < int(found[2]) <= 65535) or found[1] == "0.0.0.0":
        raise ValueError("write HOST:PORT, with the IPv4 address or the name at which the others reach it")
    return address


def _name(name: str) -> str:
    if not re.fullmatch(r"[\w-]{1,40}", name, re.ASCII):
        raise ValueError("is part of a URL, so write at most 40 letters, digits, - and _")
    return name


def _function(reference: str) -> str:
    if not re.fullmatch(r"(.*\.py|[\w.]+):\w+", reference):
        raise ValueError("write FILE.py:NAME, or MODULE:NAME for one that is installed")
    return reference


def host_and_port(address: str) -> tuple[str, int]:
    host, _, port = address.partition(":")
    return host, int(port)


Address = Annotated[str, AfterValidator(_address)]


class Service(Section):
    name: Annotated[str, AfterValidator(_name)]
    function: Annotated[str, AfterValidator(_function)] | None = None
    model: str | None = None  # An ONNX file.
    cycles_per_bit: Positive
    item_bytes: int | None = Field(None, ge=1, le=_MOST_BODY_BYTES)  # None: a body is one item, of any size.
    sample: str | None = None  # A body for `check` and `testbed`. None: random bytes.

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if bool(self.function) == bool(self.model):
            raise ValueError("give either a function or a model")
        if self.model and not self.item_bytes:
            raise ValueError("a model needs item_bytes, the size of its input for a batch of one")
        if not (self.item_bytes or self.sample):
            raise ValueError("with no item_bytes, name a file in sample that holds a typical body")
        return self

    def beside(self, folder: Path) -> Self:
        is_path = {"function": ".py:" in (self.function or ""), "model": self.model, "sample": self.sample}
        return self.model_copy(
            update={key: str(folder / getattr(self, key)) for key in is_path if is_path[key]}
        )


class Serving(Section):
    keys: str = "serving_keys"  # The folder that `keys` makes. SROS 2's keystore is another.
    gateways: tuple[Address, ...] = Field(min_length=1)  # Where devices reach each UAV, by its id.
    broker: Address
    server: Address
    services: tuple[Service, ...] = Field(min_length=1, max_length=32)
    workers: int = Field(1, ge=1, le=256)  # Cores for the services, on each UAV and on the server.
    server_workers: int | None = Field(None, ge=1, le=256)  # None: as on a UAV.
    max_body_bytes: int = Field(1_000_000, ge=1, le=_MOST_BODY_BYTES)
    max_tasks_per_s: float = Field(10.0, ge=0.001, le=10_000)  # Of one device, as is the next.
    max_cpu_share: float = Field(0.25, ge=0.001, le=1)  # Of all the fleet's CPUs.

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        addresses, names = [*self.gateways, self.broker, self.server], [each.name for each in self.services]
        for values in (addresses, names):
            if repeated := [value for value in values if values.count(value) > 1]:
                raise ValueError(f"{repeated[0]} is given twice; give each its own")
        for service in self.services:
            if (service.item_bytes or 0) > self.max_body_bytes:
                raise ValueError(f"one item of {service.name} is larger than max_body_bytes; raise that")
        return self

    @property
    def by_name(self) -> dict[str, Service]:
        return {service.name: service for service in self.services}

    def beside(self, folder: Path) -> Self:
        """With its paths taken from the fleet file's folder."""
        services = tuple(service.beside(folder) for service in self.services)
        return self.model_copy(update={"keys": str(folder / self.keys), "services": services})
