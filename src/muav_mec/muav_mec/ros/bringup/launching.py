"""Turns a description of a run into the actions of `ros2 launch`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    LogInfo,
    OpaqueFunction,
    Shutdown,
    TimerAction,
)
from launch.events.process import ProcessExited

from muav_mec.ros.bringup.options import OptionsT, parse_options
from muav_mec.ros.bringup.program import RESTART_S, Program, Role


def launch_description(
    kind: type[OptionsT], describe: Callable[[OptionsT], Sequence[Program]]
) -> LaunchDescription:
    """One launch argument for each field of `kind`, and the programs that `describe` makes of them."""

    def start(context: LaunchContext) -> list[Action]:
        values = {name: context.launch_configurations[name] for name in kind.model_fields}
        options = parse_options(kind, values)
        programs = describe(options)
        variables = options.environment()
        has_gui = any(program.role is Role.GUI for program in programs)
        return [_process(program, variables, has_gui) for program in programs]

    arguments = [
        DeclareLaunchArgument(name, default_value=_as_text(field.default), description=field.description)
        for name, field in kind.model_fields.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=start)])


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _process(program: Program, variables: Mapping[str, str], has_gui: bool) -> Action:
    return ExecuteProcess(
        cmd=list(program.command),
        name=program.name,
        additional_env=dict(variables),
        output="both",
        on_exit=partial(_on_exit, program, variables, has_gui),
    )


def _on_exit(
    program: Program,
    variables: Mapping[str, str],
    has_gui: bool,
    event: ProcessExited,
    context: LaunchContext,
) -> list[Action]:
    if context.is_shutdown:
        return []
    if notice := program.restart_notice(event.returncode):
        again = TimerAction(period=RESTART_S, actions=[_process(program, variables, has_gui)])
        return [LogInfo(msg=notice), again]
    if fault := program.fault(event.returncode):
        raise RuntimeError(fault)  # The only way to make `ros2 launch` exit with a failure.
    if has_gui and program.role is Role.MAIN:
        return [LogInfo(msg="The run is over. Close RViz or press Ctrl-C to end.")]
    return [Shutdown(reason=f"{program.name} has ended")]
