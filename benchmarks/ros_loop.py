"""Times the ROS 2 loop: lock-step beside bare rclpy nodes, missed slots in real time, and memory.

Run it on an idle machine: ./run exec python benchmarks/ros_loop.py [--release DIR] [ARGUMENTS OF `sim`]
The race has 3 UAVs. The arguments of `sim` are for the run in real time, which flies `congested_field`.
"""

import argparse
import json
import os
import platform
import re
import signal
import statistics
import subprocess
import sys
import time
from pathlib import Path

from muav_mec.ros.bringup.isolation import isolated_environment

SIM = [sys.executable, "-m", "muav_mec.cli.main", "sim", "--json"]
BARE = [sys.executable, str(Path(__file__).with_name("bare_loop.py"))]
RACED_SLOTS = 1500
# Set up for this checkout by ./run and the ROS 2 wheels; another must not inherit them.
OURS = (
    "PYTHONPATH",
    "AMENT_PREFIX_PATH",
    "LD_LIBRARY_PATH",
    "MUAV_MEC_HOME",
    "MUAV_MEC_CACHE",
    "_ROS_WHEELS_BOOTSTRAP_COMPLETE",
)


def release_environment() -> dict[str, str]:
    """The libraries of 0.2.0 were locked for Python 3.11."""
    return {name: value for name, value in os.environ.items() if name not in OURS} | {"PYTHON": "python3.11"}


def fly(*arguments: object, release: Path | None = None) -> dict[str, float]:
    command = [str(release.resolve() / "run"), "sim", "--json"] if release else SIM
    variables = release_environment() if release else None
    result = subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True, env=variables)
    if result.returncode:
        sys.exit(result.stderr)
    return json.loads(result.stdout)


def describe(figures: dict[str, float]) -> str:
    return (
        f"{figures['slots_per_s']:6.1f} slots/s, {figures['missed_slots']} of {figures['slots']} missed, "
        f"exchange {figures['exchange_p50_s'] * 1e3:.1f} ms (99%: {figures['exchange_p99_s'] * 1e3:.1f} ms), "
        f"success {figures['success_rate']:.4f}"
    )


def bare_slots_per_s(coordination: str, uavs: int, variables: dict[str, str]) -> float:
    command = [*BARE, coordination, str(uavs), str(RACED_SLOTS)]
    roles = ["server"] * (coordination == "exchange") + list(range(uavs))
    crew = [subprocess.Popen([*command, str(role)], env=variables) for role in roles]
    try:
        return float(subprocess.check_output([*command, "simulator"], env=variables))
    finally:
        for process in crew:
            process.kill()
            process.wait()


def race(release: Path | None, rounds: int) -> None:
    """In turns, so that a change in the machine's speed meets all alike. All fly the same model."""
    bare = {**os.environ, **isolated_environment("localhost"), "OPENBLAS_NUM_THREADS": "1"}
    episode = "--policy", "congested", "--lockstep", "--slots", RACED_SLOTS, "--scenario"
    runners = {
        "exchange": lambda: fly(*episode, "congested")["slots_per_s"],
        "leases": lambda: fly(*episode, "congested_field")["slots_per_s"],
        "bare, exchange": lambda: bare_slots_per_s("exchange", 3, bare),
        "bare, leases": lambda: bare_slots_per_s("lease", 3, bare),
    }
    if release:
        runners["0.2.0"] = lambda: fly(*episode, "congested", release=release)["slots_per_s"]
    rates = zip(*([run() for run in runners.values()] for _ in range(rounds)), strict=True)
    rates_of = dict(zip(runners, rates, strict=True))
    for name, own in rates_of.items():
        rate = statistics.median(own)
        gain = f", {rate / statistics.median(rates_of['0.2.0']):.2f} times 0.2.0" if release else ""
        print(f"{name:<24}{rate:6.0f} slots/s in lock-step ({min(own):.0f} to {max(own):.0f}){gain}")


def resident_mb(parent: int) -> dict[str, float]:
    """Of each node; of the UAVs, the largest."""
    sizes: dict[str, float] = {}
    for child in Path(f"/proc/{parent}/task/{parent}/children").read_text().split():
        name = re.search(r"ros\.main\0(\w+)", Path(f"/proc/{child}/cmdline").read_text())[1]
        size_kib = int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{child}/status").read_text())[1])
        sizes[name] = max(sizes.get(name, 0), size_kib * 1024 / 1e6)
    return sizes


def endure(arguments: list[str], minutes: float) -> None:
    command = [*SIM, *arguments, "--slots", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        progress = (line for line in process.stderr if "slots missed" in line)
        next(progress)
        started_s, sizes = time.monotonic(), [resident_mb(process.pid)]
        while time.monotonic() - started_s < 60 * minutes:
            next(progress)
            sizes.append(resident_mb(process.pid))
        sent_s = time.monotonic()
        process.send_signal(signal.SIGINT)
        figures = json.loads(process.communicate()[0])  # Ends when the last process on the pipes does.
        ended_s = time.monotonic() - sent_s
    print(f"{'real time':<24}{describe(figures)}")
    for name in sizes[0]:
        series = ", ".join(f"{sizes[at * (len(sizes) - 1) // 4][name]:.1f}" for at in range(5))
        print(f"{name:<24}{series} MB at the start and after each quarter")
    print(f"{'Ctrl-C':<24}all processes gone after {ended_s:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", type=Path, metavar="DIR", help="a checkout of 0.2.0, to race against")
    parser.add_argument("--rounds", type=int, default=3, help="of the race in lock-step; 0 for none")
    parser.add_argument("--minutes", type=float, default=0.3, help="of real time; 0 for none")
    args, for_sim = parser.parse_known_args()
    print(f"{os.cpu_count()} cores, {platform.machine()}, load {os.getloadavg()[0]:.1f}")
    if args.rounds:
        race(args.release, args.rounds)
    if args.minutes:
        endure(["--scenario", "congested_field", *for_sim], args.minutes)


if __name__ == "__main__":
    main()
