"""The validated arguments of a launch. Those that a command has too are in `config/arguments.py`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, Field

from muav_mec.config.arguments import (
    GroundArguments,
    NetworkArguments,
    RecordArgument,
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


def _ros_names(namespace: str) -> str:
    namespace = namespace.strip("/")
    if namespace and not all(name.isascii() and name.isidentifier() for name in namespace.split("/")):
        raise ValueError("should be letters, digits and _, with no digit first")
    return namespace


class Options(Section):
    log_level: Literal["debug", "info", "warn", "error", "fatal"] = Field(
        "info", description="debug, info, warn, error or fatal."
    )

    def environment(self) -> dict[str, str]:
        """The variables to set for the run's processes."""
        raise NotImplementedError

    def placement(self, name: str, namespace: str) -> list[str]:
        """The ROS arguments that put the program `name` in its namespace and its enclave."""
        return ["-r", f"__ns:=/{namespace}"] if namespace else []


class LocalOptions(RecordArgument, Options):
    namespace: Annotated[str, AfterValidator(_ros_names)] = Field("", description="Namespace of all nodes.")
    discovery: Literal["localhost", "subnet"] = Field(
        "localhost", description="localhost, or subnet to let other machines see and reach the nodes."
    )

    def environment(self) -> dict[str, str]:
        return isolated_environment(self.discovery)

    def placement(self, name: str, namespace: str) -> list[str]:
        return super().placement(name, "/".join(filter(None, [self.namespace, namespace])))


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
        return discovery_variables(domain, self.discovery) | security_variables(self.keystore, self.open)

    def placement(self, name: str, namespace: str) -> list[str]:
        return [*super().placement(name, namespace), "--enclave", f"/{name}"]


class SimOptions(SimArguments, LocalOptions, EpisodeParameters):
    pass


class TrainOptions(LocalOptions, JobParameters):
    params_file: str = Field(str(CONFIG_DIR / "params" / "train.yaml"), description="The node's settings.")


class UavOptions(UavArguments, FieldOptions):
    pass


class GroundOptions(GroundArguments, FieldOptions):
    pass


OptionsT = TypeVar("OptionsT", bound=Options)


def parse_options(kind: type[OptionsT], values: Mapping[str, object]) -> OptionsT:
    """Each value is read as text, which is how a launch gives it."""
    return validate(kind, {name: str(value) for name, value in values.items()}, "arguments")
