"""Turns a description of a run into the actions of `ros2 launch`, which another launch file may include."""

import contextlib
import io
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    ExecuteProcess,
    GroupAction,
    LogInfo,
    OpaqueFunction,
    RegisterEventHandler,
    TimerAction,
)
from launch.event_handlers import OnShutdown
from launch.events import matches_action
from launch.events.process import ProcessExited, ShutdownProcess
from launch.logging import get_logger
from launch_ros.actions import Node

from muav_mec.errors import InputError
from muav_mec.ros.bringup.options import Options, as_launch_arguments, parse_options, under_parent
from muav_mec.ros.bringup.program import RESTART_S, Program, Role, Sequel

_runs: list["_Run"] = []


def launch_description[OptionsT: Options](
    kind: type[OptionsT], describe: Callable[[OptionsT], Sequence[Program]]
) -> LaunchDescription:
    """One launch argument for each field of `kind`, and the programs that `describe` makes of them."""

    def start(context: LaunchContext) -> list[Action]:
        given, warnings = context.launch_configurations, io.StringIO()
        values = {name: given[name] for name in kind.model_fields}
        values["namespace"] = under_parent(given.get("ros_namespace", ""), values["namespace"])
        try:
            with contextlib.redirect_stderr(warnings):
                options = parse_options(kind, values)
                return _Run(describe(options), options.environment()).start()
        except InputError as error:
            return [_raising(InputError(as_launch_arguments(str(error), kind)))]
        finally:
            for line in warnings.getvalue().splitlines():
                get_logger("muav_mec").warning(as_launch_arguments(line.removeprefix("warning: "), kind))

    arguments = [
        DeclareLaunchArgument(name, default_value=_as_text(field.default), description=field.description)
        for name, field in kind.model_fields.items()
    ]
    # In a group, so that our defaults do not reach what a parent starts next.
    return LaunchDescription([GroupAction([*arguments, OpaqueFunction(function=start)])])


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class _Run:
    """It ends its own processes and no others. `ros2 launch` ends by itself once it has none left."""

    def __init__(self, programs: Sequence[Program], variables: Mapping[str, str]) -> None:
        self._programs, self._variables = programs, dict(variables)
        self._running: dict[Program, Action] = {}
        self._is_over = self._has_failed = False
        nodes = (program for program in programs if program.namespace)
        self._nodes = {(variables["ROS_DOMAIN_ID"], node.namespace, node.name) for node in nodes}

    def start(self) -> list[Action]:
        for other in _runs:
            if not other._is_over and (twins := sorted(self._nodes & other._nodes, key=str)):
                raise InputError(
                    f"namespace: this launch already has a {twins[0][-1]} in {twins[0][1]}; "
                    "give each fleet a namespace of its own"
                )
        _runs.append(self)
        for program in self._programs:
            common = self._common(program) | {"additional_env": self._variables}
            executable, *arguments = program.unplaced_command
            self._running[program] = (
                Node(
                    executable=executable,
                    arguments=arguments,
                    namespace=program.namespace,
                    exec_name=program.name,
                    **common,
                )
                if program.namespace
                else ExecuteProcess(cmd=list(program.command), name=program.name, **common)
            )
        return list(self._running.values())

    def _common(self, program: Program) -> dict[str, Any]:
        patience = {"sigterm_timeout": str(program.saving_s)} if program.saving_s else {}
        return {"output": "both", "on_exit": partial(self._on_exit, program), **patience}

    def _on_exit(self, program: Program, event: ProcessExited, context: LaunchContext) -> list[Action]:
        del self._running[program]
        if context.is_shutdown:
            return []
        if self._is_over:
            return self._wind_up()
        sequel, notice = program.after(event.returncode)
        if sequel is Sequel.CARRY_ON:
            return [LogInfo(msg=notice)]
        if sequel is Sequel.RESTART:
            again = OpaqueFunction(function=self._restart, args=[program, event])
            return [LogInfo(msg=notice), TimerAction(period=RESTART_S, actions=[again])]
        self._is_over, self._has_failed = True, sequel is Sequel.FAIL
        if self._has_failed:
            get_logger("muav_mec").error(notice)
            return [*self._wind_up(), _failing_at_shutdown(notice)]
        farewell = LogInfo(msg="The run is over. Close RViz or press Ctrl-C to end.")
        return self._wind_up() + [farewell] * self._is_watched

    def _restart(self, _: LaunchContext, program: Program, event: ProcessExited) -> list[Action]:
        if self._is_over:
            return []
        # As it was started: the parent's namespace, remappings and parameters are out of scope by now.
        self._running[program] = ExecuteProcess(
            cmd=event.cmd, cwd=event.cwd, env=event.env, prefix="", name=program.name, **self._common(program)
        )
        return [self._running[program]]

    @property
    def _is_watched(self) -> bool:
        return not self._has_failed and any(program.role is Role.GUI for program in self._running)

    def _wind_up(self) -> list[Action]:
        return [
            EmitEvent(event=ShutdownProcess(process_matcher=matches_action(action)))
            for program, action in self._running.items()
            if not (program.is_viewer and self._is_watched)
        ]


def _failing_at_shutdown(reason: str) -> Action:
    """Only an exception makes `ros2 launch` exit with a failure, and it also ends every process."""
    return RegisterEventHandler(OnShutdown(on_shutdown=[_raising(RuntimeError(reason))], handle_once=True))


def _raising(error: Exception) -> Action:
    """Raises in a later event. In this one, `launch` would skip the rest and orphan what it has started."""

    def fail(_: LaunchContext) -> None:
        raise error

    return TimerAction(period=0.0, actions=[OpaqueFunction(function=fail)], cancel_on_shutdown=False)
