"""Time and peak memory of every interface, on `paper`, on ten times that and on an untuned scenario.

./run exec python benchmarks/interfaces.py [--case paper tenfold untuned] [--only WORD ...]

Each row is a fresh process, so it includes starting Python. Rows without ROS are held to one core.
The memory is that of a row's largest process. The Python views' own figures are those of `python_api.py`.
"""

import argparse
import ctypes
import importlib.util
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, chdir, suppress
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
INTERRUPTED = 130  # How a command ends on Ctrl-C.
PR_SET_CHILD_SUBREAPER = 36
MUAV_MEC = ("-m", "muav_mec.cli.main")


class Case(NamedTuple):
    scenario: str
    uavs: int
    episodes: int  # Of `evaluate`; fewer where each costs more.
    batch: int  # Of the vector environment.


CASES = {
    "paper": Case("paper", 3, 64, 250),
    "tenfold": Case(str(HERE / "scenarios" / "tenfold.yaml"), 30, 16, 4),
    "untuned": Case(str(HERE / "scenarios" / "untuned.yaml"), 5, 16, 50),
}
VARIANTS = {
    "queues": ["tasks.deadline_s=[0.1, 0.4]", "tasks.arrival_probability=0.3"],
    "motion": ["devices.motion={kind: waypoint, speed_mps: [2, 8]}"],
    "a no-fly zone": ["safety.no_fly_m=[[[100, 100], [200, 100], [200, 200], [100, 200]]]"],
}


def write_inputs(case):
    study = {
        "scenarios": [case.scenario],
        "set": {"slots": 50},
        "seeds": [1],
        "budget": {"cpu_seconds": 2},
        "evaluation": {"episodes": 2},
        "learners": ["mu-sac"],
        "references": ["nearest"],
    }
    fleet = {
        "scenario": case.scenario,
        "ros_domain_id": 77,
        "origin": {"latitude_deg": 0, "longitude_deg": 0, "altitude_m": 0},
        "fence_m": [[0, 0], [1000, 0], [1000, 500], [0, 500]],
        "uavs": [{"id": uav} for uav in range(case.uavs)],
    }
    Path("study.yaml").write_text(json.dumps(study))
    Path("fleet.yaml").write_text(json.dumps(fleet))


def rows_on_one_core(case):
    """Python's arguments for each row. `plot` needs the row of `--trace`, and `export` that of `train`."""
    on = ("--scenario", case.scenario)
    scoring = (*MUAV_MEC, "evaluate", *on, "--seed", 2028, "--episodes")
    yield "--help", (*MUAV_MEC, "--help")
    yield "scenario", (*MUAV_MEC, "scenario", *on)
    yield f"evaluate, {case.episodes} episodes", (*scoring, case.episodes)
    yield "evaluate --policy planner, 1 episode", (*scoring, 1, "--policy", "planner")
    yield "evaluate --trace, 1 episode", (*scoring, 1, "--trace", "trace.npz")
    yield "evaluate --why, 1 episode", (*scoring, 1, "--why")
    for name, change in VARIANTS.items():
        yield f"evaluate, 1 episode, {name}", (*scoring, 1, *(f"--set={each}" for each in change))
    yield "plot, picture and page", (*MUAV_MEC, "plot", "trace.npz")
    yield "size, 2 episodes of 50 slots", (
        *MUAV_MEC, "size", *on, "--set", "slots=50", "--episodes", 2, "--max-uavs", 2 * case.uavs,
    )  # fmt: skip
    yield "size --hours 4", (*MUAV_MEC, "size", *on, "--hours", 4, "--max-uavs", 2 * case.uavs)
    yield "train, 100 steps", (*MUAV_MEC, "train", *on, "--steps", 100, "--out", "run")
    yield "export", (*MUAV_MEC, "export", "run", "--out", "policy.onnx")
    yield "study, one run of 2 s", (*MUAV_MEC, "study", "study.yaml", "--jobs", 1, "--out", "study")
    api = (HERE / "python_api.py", *on)
    yield f"Python Simulator, batch {case.batch}", (*api, "simulator", "--batch", case.batch)
    yield "Python evaluate, 1 episode", (*api, "evaluate", "--batch", 1)
    yield "Gymnasium single", (*api, "single")
    yield f"Gymnasium vector, batch {case.batch}", (*api, "vector", "--batch", case.batch)
    yield "PettingZoo", (*api, "pettingzoo")


def rows_on_ros(case):
    yield "check", (*MUAV_MEC, "check", "--fleet", "fleet.yaml")
    yield "permissions", (*MUAV_MEC, "permissions", "--fleet", "fleet.yaml")
    yield (
        "sim --lockstep, 100 slots",
        (*MUAV_MEC, "sim", "--scenario", case.scenario, "--lockstep", "--slots", 100),
    )
    yield "ROS loop", (HERE / "ros_loop.py", "--scenario", case.scenario)


class Timed:
    def __init__(self, words, cores):
        self._shows_output = isinstance(words[0], Path)  # A benchmark has figures of its own.
        self._output = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._started_s = time.monotonic()
        self.process = subprocess.Popen(
            [sys.executable, *map(str, words)],
            stdout=self._output,
            stderr=subprocess.STDOUT,
            process_group=0,
            preexec_fn=lambda: os.sched_setaffinity(0, cores),
        )

    def report(self, name):
        """Wait for the process and all that it started, and print its row. True if it ran well."""
        statuses, usages = {}, []
        try:
            with suppress(ChildProcessError):
                while True:
                    pid, statuses[pid], usage = os.wait4(-self.process.pid, 0)
                    usages.append(usage)
        except KeyboardInterrupt:
            os.killpg(self.process.pid, signal.SIGINT)
            raise
        wall_s = time.monotonic() - self._started_s
        status = self.process.returncode = os.waitstatus_to_exitcode(statuses[self.process.pid])
        self._output.seek(0)
        lines, well = self._output.read().splitlines(), status in (0, INTERRUPTED)
        if not well:
            lines = [f"status {status}", *lines[-8:]]
        elif not self._shows_output:
            lines = []
        cpu_s = sum(usage.ru_utime + usage.ru_stime for usage in usages)
        peak_mb = max(usage.ru_maxrss for usage in usages) * 1024 / 1e6
        print(f"{name:<40}{wall_s:8.2f}{cpu_s:8.2f}{peak_mb:9.0f}  " + "\n    ".join(lines), flush=True)
        return well


def field_commands(case, cores):
    """A rehearsal with simulated UAVs, which ends when `ground` has flown 100 slots."""
    field = ("--fleet", "fleet.yaml", "--open", "--discovery", "localhost")
    with ExitStack() as stack:
        uavs = [Timed((*MUAV_MEC, "uav", *field, "--id", uav), cores) for uav in range(case.uavs)]
        ground = Timed((*MUAV_MEC, "ground", *field, "--slots", 100), cores)
        for each in (*uavs, ground):
            stack.enter_context(each.process)
            stack.callback(each.process.send_signal, signal.SIGINT)
        well = Timed((*MUAV_MEC, "operate", *field, "status", "--wait", 60), cores).report("operate status")
        well &= ground.report("ground, 100 slots in real time")
        uavs[0].process.send_signal(signal.SIGINT)
        return uavs[0].report("uav, for that flight") and well


def run_case(name, only):
    def wanted(row):
        return not only or any(word in row for word in only)

    case, cores = CASES[name], os.sched_getaffinity(0)
    print(f"\n{name:<40}  wall s   CPU s  peak MB", flush=True)
    write_inputs(case)
    rows = [(row, words, {max(cores)}) for row, words in rows_on_one_core(case)]
    if has_ros := importlib.util.find_spec("muav_mec_msgs"):
        rows += [(row, words, cores) for row, words in rows_on_ros(case)]
    else:
        print("No ROS 2 with our messages, so its rows are left out.")
    well = [Timed(words, held).report(row) for row, words, held in rows if wanted(row)]
    if has_ros and wanted("ground uav operate"):
        well.append(field_commands(case, cores))
    return all(well)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--case", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--only", nargs="+", metavar="WORD", help="the rows whose names hold one of these")
    args = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)  # So that workers that outlive a command count too.
    results = []
    for name in args.case:
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            results.append(run_case(name, args.only))
    sys.exit(0 if all(results) else 1)
