"""Times the ROS 2 loop: its speed in lock-step, missed slots in real time, and how soon a signal ends it.

Run it on an idle machine: ./run exec python benchmarks/ros_loop.py [ARGUMENTS OF `sim`]
"""

import json
import os
import platform
import signal
import subprocess
import sys
import time

SIM = [sys.executable, "-m", "muav_mec.cli.main", "sim", "--json", *sys.argv[1:]]
FLIGHTS = {
    "lock-step": ["--lockstep"],
    "lock-step, drawing": ["--lockstep", "--markers"],
    "real time": [],
    "real time, drawing": ["--markers"],
}


def fly(arguments: list[str]) -> str:
    result = subprocess.run([*SIM, *arguments], capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    figures = json.loads(result.stdout)
    return (
        f"{figures['slots_per_s']:6.1f} slots/s, {figures['missed_slots']} of {figures['slots']} missed, "
        f"exchange {figures['exchange_p50_s'] * 1e3:.1f} ms (99%: {figures['exchange_p99_s'] * 1e3:.1f} ms), "
        f"success {figures['success_rate']:.4f}"
    )


def interrupt(number: signal.Signals) -> str:
    command = [*SIM, "--markers", "--slots", "100000"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        next(line for line in process.stderr if "slots missed" in line)  # The first word of progress.
        sent_s = time.monotonic()
        process.send_signal(number)
        process.stderr.read()  # Ends when the last process that shares the pipe does.
        return f"all processes gone after {time.monotonic() - sent_s:.2f} s"


def main() -> None:
    print(f"{os.cpu_count()} cores, {platform.machine()}, load {os.getloadavg()[0]:.1f}")
    for name, arguments in FLIGHTS.items():
        print(f"{name:<20}{fly(arguments)}", flush=True)
    for number in (signal.SIGINT, signal.SIGTERM):
        print(f"{number.name:<20}{interrupt(number)}", flush=True)


if __name__ == "__main__":
    main()
