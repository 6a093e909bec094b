"""The arguments of the launch files, with the help that `ros2 launch --show-args` prints."""

from collections.abc import Mapping
from typing import Annotated, Literal, TypeVar

from pydantic import AfterValidator, Field

from muav_mec.model.schema import Section, validate
from muav_mec.resources import CONFIG_DIR
from muav_mec.ros.parameters import JobParameters, ScenarioParameters


def _ros_names(namespace: str) -> str:
    namespace = namespace.strip("/")
    if namespace and not all(name.isascii() and name.isidentifier() for name in namespace.split("/")):
        raise ValueError("should be letters, digits and _, with no digit first")
    return namespace


class Options(Section):
    record: str = Field("", description="A new folder for a rosbag of all topics; empty for none.")
    namespace: Annotated[str, AfterValidator(_ros_names)] = Field("", description="Namespace of all nodes.")
    log_level: Literal["debug", "info", "warn", "error", "fatal"] = Field(
        "info", description="debug, info, warn, error or fatal."
    )
    discovery: Literal["localhost", "subnet"] = Field(
        "localhost", description="localhost, or subnet to let other machines see and reach the nodes."
    )


class SimOptions(Options, ScenarioParameters):
    policy: str = Field(
        "",
        description="random, nearest, prior, planner, a shipped model's name or an ONNX file; "
        "empty for the scenario's own model.",
    )
    lockstep: bool = Field(False, description="Run as fast as the nodes answer, not in real time.")
    rviz: bool | Literal["auto"] = Field(
        "auto", description="Open RViz: true, false, or auto for where it is installed and has a display."
    )
    markers: bool = Field(True, description="Publish markers and TF even without RViz.")
    trace: str = Field("", description="A file (.npz) for all that happened; empty for none.")
    params_file: str = Field(str(CONFIG_DIR / "params" / "sim.yaml"), description="The nodes' settings.")


class TrainOptions(Options, JobParameters):
    params_file: str = Field(str(CONFIG_DIR / "params" / "train.yaml"), description="The node's settings.")


OptionsT = TypeVar("OptionsT", bound=Options)


def parse_options(kind: type[OptionsT], words: Mapping[str, object]) -> OptionsT:
    """Options from the words of a command line; None stands for one that was not given."""
    given = {name: str(word) for name, word in words.items() if word is not None}
    return validate(kind, given, "arguments")
