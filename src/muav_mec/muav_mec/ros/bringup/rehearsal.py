"""A rehearsal in real time: the processes of a flight on this computer, around simulated vehicles."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import IO, Any

from muav_mec.config.fleet_file import Fleet, load_fleet, portable
from muav_mec.flight.autopilot import Autopilot
from muav_mec.flight.orders import Reply, Word
from muav_mec.flight.preflight import inspect
from muav_mec.flight.rehearsal.craft import Craft
from muav_mec.flight.rehearsal.simulators import ArduCopter, Px4, Simulated
from muav_mec.flight.rehearsal.stage import RehearsalError, Stage, in_real_time, pads_of
from muav_mec.flight.rehearsal.vehicle import Vehicle
from muav_mec.ros.bringup.field import describe_ground, describe_uav
from muav_mec.ros.bringup.isolation import discovery_variables, isolated_environment
from muav_mec.ros.bringup.options import GroundOptions, UavOptions
from muav_mec.ros.bringup.program import Program, Role
from muav_mec.ros.bringup.supervisor import end, start
from muav_mec.ros.nodes.operator import Operator, Report, operating
from muav_mec.ros.protocol import topics

_START_S = 180.0
_ANSWER_S = 20.0
_NETWORK = {"open": "true", "discovery": "localhost"}


def is_up(report: Report | None) -> bool:
    """Whether a UAV has its position and its tasks. The alarm of an earlier outage may still be shown."""
    lacks = ("waits for the first tasks", "no tasks are coming")
    return bool(report and "z_m" in report.values and not any(words in report.message for words in lacks))


class LiveStage(Stage):
    def __init__(
        self, fleet: Fleet, content: dict[str, Any], crafts: Sequence[Craft], wind_mps: float, folder: Path,
        operator: Operator, truth: IO[str],
    ) -> None:  # fmt: skip
        """`content` is that of the fleet file, with the vehicles' links."""
        super().__init__(fleet, crafts, wind_mps)
        self._content, self._folder, self._operator = content, folder, operator
        self._running: dict[Program, subprocess.Popen[bytes]] = {}
        self._truth = truth
        print("format,unix_s,act,uav,mode,armed,x_m,y_m,z_m", file=truth)

    def idle(self) -> None:
        self._operator.spin_once()
        self._watch()

    def order(
        self, word: Word, uavs: Sequence[int], until: Callable[[], bool] = lambda: False
    ) -> Mapping[int, Reply]:
        def tell(name: str, text: str) -> None:
            print(f"{self.now_s:5.0f} s  {word}  {name}  {text}", file=sys.stderr)

        def is_over() -> bool:
            self._watch()
            return until()

        answers = self._operator.order(word, [topics.uav_name(uav) for uav in uavs], tell, is_over)
        return {uav: Reply(*answer[1:]) for uav, answer in zip(uavs, answers, strict=True)}

    def status(self, uav: int) -> str:
        report = self._operator.reports.get(topics.uav_name(uav))
        return report.message if report else ""

    def restart_node(self, uav: int, **changes: Any) -> None:
        self._start_node(uav, changes)
        self._wait_for_nodes([uav])

    def set_ground_station(self, is_on: bool) -> None:
        if not is_on:
            self._kill("simulator", "ground_server")
            return
        self._start_ground_station()
        self._wait_for_nodes(self.uavs)

    def set_radio(self, uav: int, is_on: bool) -> None:
        (node,) = self._named(topics.uav_name(uav))
        self._running[node].send_signal(signal.SIGUSR2 if is_on else signal.SIGUSR1)

    def begin(self) -> None:
        """Start the simulators, set the parameters that `check` asks for, and start the nodes."""
        for uav, craft in enumerate(self.crafts):
            if isinstance(craft, Simulated):
                self._launch(Program(f"autopilot_{uav}", Role.WORKER, craft.command))
        self.wait_for("the autopilots", lambda: all(craft.is_ready for craft in self.crafts), _START_S)
        for uav, craft in enumerate(self.crafts):
            autopilot = Autopilot(self.fleet, uav)
            with closing(autopilot.link):
                wanted = inspect(self.fleet, uav, autopilot, _START_S).wanted()
            if wanted is None:
                raise RehearsalError(f"uav_{uav} does not tell its home and its parameters")
            for name, value in wanted.items():
                craft.set_parameter(name, value)
            print(
                f"uav_{uav}: sets",
                ", ".join(f"{name} {value:g}" for name, value in wanted.items()),
                file=sys.stderr,
            )
        self._start_ground_station()
        for uav in self.uavs:
            self._start_node(uav, {})
        self._wait_for_nodes(self.uavs)

    def close(self) -> None:
        end(self._running)

    def _measure(self) -> None:
        super()._measure()
        for uav, craft in enumerate(self.crafts):
            position = ",".join(f"{value_m:.2f}" for value_m in craft.position_m)
            print(
                f"1,{time.time():.3f},{self.act},{uav},{craft.mode},{craft.armed:d},{position}",
                file=self._truth,
            )

    def _start_node(self, uav: int, changes: Mapping[str, Any]) -> None:
        name = topics.uav_name(uav)
        self._kill(name)
        values = {"fleet": self._write(name, changes), "id": uav, "log": str(self._folder), **_NETWORK}
        self._launch(*describe_uav(UavOptions.model_validate(values), rehearsal=True))

    def _start_ground_station(self) -> None:
        values = {"fleet": self._write("fleet", {}), "rviz": "false", "markers": "false", **_NETWORK}
        self._launch(*describe_ground(GroundOptions.model_validate(values), self._folder / "report.json"))

    def _wait_for_nodes(self, uavs: Sequence[int]) -> None:
        reports, names = self._operator.reports, [topics.uav_name(uav) for uav in uavs]
        self.wait(0.2)  # So that the last report of a node that was killed has arrived, and is cleared too.
        reports.clear()
        self.wait_for("the nodes", lambda: all(is_up(reports.get(name)) for name in names), _START_S)

    def _write(self, name: str, changes: Mapping[str, Any]) -> str:
        (path := self._folder / f"{name}.yaml").write_text(
            json.dumps(self._content | dict(changes), indent=1)
        )
        return str(path)

    def _launch(self, *programs: Program) -> None:
        for program in programs:
            with (self._folder / f"{program.name}.txt").open("ab") as output:
                self._running[program] = start(program, os.environ, output)

    def _named(self, *names: str) -> list[Program]:
        return [program for program in self._running if program.name in names]

    def _kill(self, *names: str) -> None:
        for process in map(self._running.pop, self._named(*names)):
            process.kill()
            process.wait()

    def _watch(self) -> None:
        for program, process in self._running.items():
            if process.poll() is not None:
                raise RehearsalError(f"{program.name} has ended; see {self._folder / program.name}.txt")


@contextmanager
def rehearsing(
    path: Path, folder: Path, wind_mps: float, arducopter: Path | None, px4: Path | None
) -> Iterator[LiveStage]:
    """Whatever links the fleet file names, only simulated vehicles are reached, and only this computer."""
    fleet, crafts = load_fleet(path), list[Craft]()
    content, origin = portable(path), fleet.file.origin
    content["ros_domain_id"] = domain = int(isolated_environment()["ROS_DOMAIN_ID"])
    os.environ |= discovery_variables(domain, "localhost", in_flight=True) | {"ROS_SECURITY_ENABLE": "false"}
    with ExitStack() as stack:
        for uav, pad_m in enumerate(pads_of(fleet)):
            kind = fleet.autopilots[uav].kind if uav in fleet.autopilots else "ardupilot"
            if arducopter and (kind == "ardupilot" or not px4):
                crafts.append(ArduCopter(arducopter, _autopilot_folder(folder, uav), origin, pad_m, uav))
            elif px4:
                crafts.append(Px4(px4, _autopilot_folder(folder, uav), origin, pad_m, uav))
            else:
                crafts.append(Vehicle(kind, origin, pad_m, uav + 1))
            stack.callback(crafts[uav].close)
        content["uavs"] = [
            fleet.member(uav).model_dump(exclude_none=True, exclude={"battery_cells"})
            | {"autopilot": {"kind": craft.kind, "link": craft.link, "system_id": uav + 1}}
            for uav, craft in enumerate(crafts)
        ]
        (folder / "fleet.yaml").write_text(json.dumps(content, indent=1))
        operator = stack.enter_context(operating(range(len(crafts)), _ANSWER_S))
        truth = stack.enter_context((folder / "truth.txt").open("w"))
        stage = LiveStage(
            load_fleet(folder / "fleet.yaml"), content, crafts, wind_mps, folder, operator, truth
        )
        stack.enter_context(in_real_time(stage.step))
        stack.callback(stage.close)
        yield stage


def _autopilot_folder(folder: Path, uav: int) -> Path:
    (own := folder / f"autopilot_{uav}").mkdir()
    return own
