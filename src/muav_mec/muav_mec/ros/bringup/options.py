"""The arguments of the launch files, with the help that `ros2 launch --show-args` prints."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, Field

from muav_mec.config.fleet_file import read_fleet_file
from muav_mec.config.scenario import MAX_SLOTS
from muav_mec.config.schema import Section, validate
from muav_mec.errors import InputError
from muav_mec.resources import CONFIG_DIR
from muav_mec.ros.bringup.isolation import discovery_variables, isolated_environment
from muav_mec.ros.bringup.parameters import EpisodeParameters, JobParameters, Seeded
from muav_mec.ros.bringup.security import security_variables

_DISCOVERY = "localhost, or subnet to let other machines see and reach the nodes."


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


class LocalOptions(Options):
    record: str = Field("", description="A new folder for a rosbag of all topics; empty for none.")
    namespace: Annotated[str, AfterValidator(_ros_names)] = Field("", description="Namespace of all nodes.")
    discovery: Literal["localhost", "subnet"] = Field("localhost", description=_DISCOVERY)

    def environment(self) -> dict[str, str]:
        return isolated_environment(self.discovery)

    def placement(self, name: str, namespace: str) -> list[str]:
        return super().placement(name, "/".join(filter(None, [self.namespace, namespace])))


class FieldOptions(Options):
    fleet: str = Field("", description="The fleet file.")
    keystore: str = Field("", description="The SROS 2 keystore; empty for ROS_SECURITY_KEYSTORE.")
    open: bool = Field(False, description="Run without SROS 2, so that anyone on the network can take part.")
    discovery: Literal["localhost", "subnet"] = Field("subnet", description=_DISCOVERY)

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


class Watching(Section):
    """For a launch that has the simulator."""

    rviz: bool | Literal["auto"] = Field(
        "auto", description="Open RViz: true, false, or auto for where it is installed and has a display."
    )
    markers: bool = Field(True, description="Publish markers and TF even without RViz.")
    trace: str = Field("", description="A file (.npz) for all that happened; empty for none.")
    params_file: str = Field(str(CONFIG_DIR / "params" / "sim.yaml"), description="The nodes' settings.")


class SimOptions(LocalOptions, Watching, EpisodeParameters):
    policy: str = Field(
        "",
        description="random, nearest, prior, planner, a shipped model's name, an ONNX file or FILE.py:NAME; "
        "empty for the scenario's own model.",
    )
    lockstep: bool = Field(False, description="Run as fast as the nodes answer, not in real time.")


class TrainOptions(LocalOptions, JobParameters):
    params_file: str = Field(str(CONFIG_DIR / "params" / "train.yaml"), description="The node's settings.")


class UavOptions(FieldOptions, Seeded):
    id: int = Field(-1, description="This UAV's id in the fleet file.")
    log: str = Field("flights", description="The folder for flight logs.")


class GroundOptions(FieldOptions, Watching, Seeded):
    source: Literal["simulator", "radio"] = Field(
        "simulator", description="Of tasks and channels: simulator, or radio for your own node."
    )
    slots: int = Field(0, ge=0, le=MAX_SLOTS, description="Slots to fly; 0 for no last slot.")


OptionsT = TypeVar("OptionsT", bound=Options)


def parse_options(kind: type[OptionsT], words: Mapping[str, object]) -> OptionsT:
    """Options from the words of a command line; None stands for one that was not given."""
    given = {name: str(word) for name, word in words.items() if word is not None}
    return validate(kind, given, "arguments")
