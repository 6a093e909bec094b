"""This checkout beside release 0.2.0, in turns, each case in a fresh process. Run it on an idle machine.

git clone . ../release && git -C ../release checkout 90c7819
./run exec python benchmarks/against_release.py ../release [--rounds N] [--only WORD ...]
"""

import argparse
import subprocess
import time
from pathlib import Path

import numpy as np
from release_cases import CASES
from ros_loop import race, release_environment

HERE = Path(__file__).resolve().parent


def run(checkout, *words):
    variables = None if checkout == HERE.parent else release_environment()
    return subprocess.check_output([checkout / "run", *words], env=variables, text=True).splitlines()[-1]


def in_python(name):
    return lambda checkout: run(checkout, "exec", "python", HERE / "release_cases.py", name).split()


def start_up(checkout):
    started_s = time.perf_counter()
    run(checkout, "evaluate", "--scenario", "congested", "--episodes", "1", "--set", "slots=1")
    return time.perf_counter() - started_s, np.nan


ROWS = {name: in_python(name) for name in CASES} | {"Starting ./run evaluate": start_up}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("release", type=Path, help="a checkout of 0.2.0")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of so many")
    parser.add_argument("--only", nargs="+", default=[""], metavar="WORD", help="rows whose name has one")
    args = parser.parse_args()
    checkouts = args.release.resolve(), HERE.parent
    for name, measure in ROWS.items():
        if any(word in name for word in args.only):
            rounds = [[measure(path) for path in checkouts] for _ in range(args.rounds)]
            (old_s, old_mb), (new_s, new_mb) = np.median(np.array(rounds, float), 0)
            memory = f"; {old_mb:.0f} MB, now {new_mb:.0f}" * bool(np.isfinite(new_mb))
            times = f"{old_s * 1e6:,.1f} us, now {new_s * 1e6:,.1f}"
            print(f"{name}: {times}, {old_s / new_s:.2f} times as fast{memory}", flush=True)
    if any(word in "ROS" for word in args.only):
        race(args.release, args.rounds)
