"""Times the ROS 2 loop: lock-step beside bare rclpy nodes, missed slots in real time, and memory.

Run it on an idle machine: ./run exec python benchmarks/ros_loop.py [--minutes M] [ARGUMENTS OF `sim`]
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

from muav_mec.model.scenario import load_scenario
from muav_mec.ros.bringup.isolation import isolated_environment

SIM = [sys.executable, "-m", "muav_mec.cli.main", "sim", "--json"]
BARE = [sys.executable, str(Path(__file__).with_name("bare_loop.py"))]


def fly(*arguments: object) -> dict[str, float]:
    result = subprocess.run([*SIM, *map(str, arguments)], capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    return json.loads(result.stdout)


def describe(figures: dict[str, float]) -> str:
    return (
        f"{figures['slots_per_s']:6.1f} slots/s, {figures['missed_slots']} of {figures['slots']} missed, "
        f"exchange {figures['exchange_p50_s'] * 1e3:.1f} ms (99%: {figures['exchange_p99_s'] * 1e3:.1f} ms), "
        f"success {figures['success_rate']:.4f}"
    )


def bare_slots_per_s(executor: str, uavs: int, slots: int, variables: dict[str, str]) -> float:
    command = [*BARE, executor, str(uavs), str(slots)]
    crew = [subprocess.Popen([*command, str(role)], env=variables) for role in ("server", *range(uavs))]
    try:
        return float(subprocess.check_output([*command, "simulator"], env=variables))
    finally:
        for process in crew:
            process.kill()
            process.wait()


def race(arguments: list[str], uavs: int, slots: int, rounds: int) -> None:
    """In turns, so that a change in the machine's speed meets all alike."""
    variables = {**os.environ, **isolated_environment("localhost"), "OPENBLAS_NUM_THREADS": "1"}
    ours, bare = [], {"events": [], "default": []}
    for _ in range(rounds):
        ours.append(fly(*arguments, "--lockstep"))
        for executor, rates in bare.items():
            rates.append(bare_slots_per_s(executor, uavs, slots, variables))
    middle = sorted(ours, key=lambda figures: figures["slots_per_s"])[rounds // 2]
    print(f"{'lock-step':<24}{describe(middle)}")
    for executor, rates in bare.items():
        rate = statistics.median(rates)
        ratio = rate / middle["slots_per_s"]
        print(f"{f'bare, {executor} executor':<24}{rate:6.1f} slots/s; ours takes {ratio:.2f} times as long")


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
    parser.add_argument("--scenario", default="paper")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--rounds", type=int, default=3, help="of the race in lock-step; 0 for none")
    parser.add_argument("--minutes", type=float, default=0.3, help="of real time; 0 for none")
    args, others = parser.parse_known_args()
    scenario = load_scenario(args.scenario, args.set)
    arguments = ["--scenario", args.scenario, *(f"--set={value}" for value in args.set), *others]
    print(f"{os.cpu_count()} cores, {platform.machine()}, load {os.getloadavg()[0]:.1f}")
    if args.rounds:
        race(arguments, scenario.uavs.count, scenario.slots, args.rounds)
    if args.minutes:
        endure(arguments, args.minutes)


if __name__ == "__main__":
    main()
