"""The validated arguments of a launch. Those that a command has too are in `config/arguments.py`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import Field, field_validator

from muav_mec.config.arguments import (
    GroundArguments,
    LocalArguments,
    NamespaceArgument,
    NetworkArguments,
    SimArguments,
    UavArguments,
)
from muav_mec.config.fleet_file import read_fleet_file
from muav_mec.config.schema import Section, validate
from muav_mec.errors import InputError
from muav_mec.resources import CONFIG_DIR
from muav_mec.ros.bringup.isolation import discovery_variables, isolated_environment
from muav_mec.ros.bringup.parameters import EpisodeParameters, JobParameters
from muav_mec.ros.bringup.security import security_variables


class Options(NamespaceArgument, Section):
    log_level: Literal["debug", "info", "warn", "error", "fatal"] = Field(
        "info", description="debug, info, warn, error or fatal."
    )

    @field_validator("log_level", "discovery", mode="before", check_fields=False)
    @classmethod
    def _in_any_case(cls, word: str) -> str:
        return word.lower().replace("warning", "warn")

    @field_validator("namespace")
    @classmethod
    def _ros_names(cls, namespace: str) -> str:
        namespace = namespace.strip("/")
        if namespace and not all(name.isascii() and name.isidentifier() for name in namespace.split("/")):
            raise ValueError("should be letters, digits and _, with no digit first")
        return namespace

    def environment(self) -> dict[str, str]:
        """The variables to set for the run's processes."""
        raise NotImplementedError

    def enclave_arguments(self, name: str) -> list[str]:
        return []


class LocalOptions(LocalArguments, Options):
    def environment(self) -> dict[str, str]:
        return isolated_environment(self.discovery, self.namespace)


class FieldOptions(NetworkArguments, Options):
    @property
    def fleet_file(self) -> str:
        if not self.fleet:
            raise InputError(
                f"fleet: is missing; give a fleet file, such as {CONFIG_DIR / 'fleets' / 'example.yaml'}"
            )
        return self.fleet

    def environment(self) -> dict[str, str]:
        domain = read_fleet_file(Path(self.fleet_file)).ros_domain_id
        network = discovery_variables(domain, self.discovery, in_flight=True)
        return network | security_variables(self.keystore, self.open)

    def enclave_arguments(self, name: str) -> list[str]:
        return ["--enclave", f"/{name}"]


class SimOptions(SimArguments, LocalOptions, EpisodeParameters):
    @field_validator("wait_for")
    @classmethod
    def _topic_names(cls, topics: str) -> str:
        for topic in topics.split():
            cls._ros_names(topic)
        return topics


class TrainOptions(LocalOptions, JobParameters):
    params_file: str = Field(str(CONFIG_DIR / "params" / "train.yaml"), description="The node's settings.")


class UavOptions(UavArguments, FieldOptions):
    pass


class GroundOptions(GroundArguments, FieldOptions):
    pass


def parse_options[OptionsT: Options](kind: type[OptionsT], values: Mapping[str, object]) -> OptionsT:
    """Each value is read as text, which is how a launch gives it."""
    return validate(kind, {name: str(value) for name, value in values.items()}, "arguments")


def under_parent(pushed: str, namespace: str) -> str:
    """The namespace of a run whose parent launch has pushed one.

    A parent usually pushes its own argument `namespace`, which we then inherit. That must not count twice.
    """
    pushed, namespace = pushed.strip("/"), namespace.strip("/")
    return pushed if f"/{pushed}".endswith(f"/{namespace}") else f"{pushed}/{namespace}".strip("/")


def as_launch_arguments(message: str, kind: type[Options]) -> str:
    """Reword a message's command-line options, such as `--policy heuristic`, for `ros2 launch`."""

    def reword(found: re.Match[str]) -> str:
        if not (field := kind.model_fields.get(name := found[1].replace("-", "_"))):
            return found[0]
        if field.annotation is bool:
            return f"{name}:=true{found[2]}"
        return f"{name}:=" if found[2] else name

    return re.sub(r"(?<!\S)--([a-z][a-z-]*)( ?)", reword, message)
