"""Run learners x seeds x swept values from a YAML file; leaves figures, CSV and LaTeX tables and a report."""

import argparse
import os
import signal
import sys
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from muav_mec.cli import common
from muav_mec.config.arguments import DeviceArgument

if TYPE_CHECKING:
    from muav_mec.study.runs.grid import StudyGrid
    from muav_mec.study.runs.store import Store


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "study", metavar="FILE", help="a YAML file, or a shipped study: quick, paper, flat, energy"
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="a new folder, or one to resume (default: runs/FILE's name)"
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--jobs",
        type=common.whole_number(1, 1024),
        metavar="N",
        help="runs at once (default: one for each core)",
    )
    where.add_argument("--ray-address", metavar="HOST:PORT", help="run on this Ray cluster")
    common.add_options(parser, DeviceArgument)
    parser.add_argument("--list", action="store_true", help="check the file and list its runs; start nothing")


def run(args: argparse.Namespace) -> int:
    from muav_mec.study.runs.cluster import check_address
    from muav_mec.study.runs.grid import make_grid
    from muav_mec.study.runs.store import Store, open_store
    from muav_mec.study.runs.study_file import find_study

    path = find_study(args.study)
    grid, out = make_grid(path), args.out or Path("runs", path.stem)
    if args.list:
        rows = [
            ["finished" if Store(out).result(task) else "to do", name, description]
            for name, (task, description) in grid.tasks().items()
        ]
        common.print_lines(common.aligned(rows))
        return 0
    if args.ray_address is not None:
        check_address(args.ray_address)
    elif args.device != "cpu":
        from muav_mec.learning.runner import torch_device

        torch_device(args.device)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with open_store(out) as store:
        try:
            failures = _work(grid, store, args)
        except KeyboardInterrupt:
            print("Stopped; give the same command to resume.", file=sys.stderr)
            raise
        _publish(grid, store, failures)
    if failures:
        print(f"{len(failures)} of the runs failed; the same command tries them again.", file=sys.stderr)
    return 1 if failures else 0


def _work(grid: "StudyGrid", store: "Store", args: argparse.Namespace) -> dict[str, str]:
    """Do the tasks that have no result; return the causes of failure."""
    from muav_mec.study.runs.cluster import run_on_ray
    from muav_mec.study.runs.local import run_locally
    from muav_mec.study.runs.names import without_folders

    tasks, failures = grid.tasks(), {}
    to_do = [task for task, _ in tasks.values() if not store.result(task)]
    done = len(tasks) - len(to_do)
    print(f"{len(tasks)} runs in {store.out}, of which {done} are finished.", file=sys.stderr)
    if args.ray_address:
        outcomes = run_on_ray(to_do, store, args.device, args.ray_address)
    else:
        outcomes = run_locally(to_do, store, args.device, args.jobs or len(os.sched_getaffinity(0)))
    with closing(outcomes):
        for number, (task, outcome) in enumerate(outcomes, done + 1):
            _, description = tasks[task.name]
            if isinstance(outcome, str):
                store.save_error(task, outcome)
                failures[description] = without_folders(outcome).strip().splitlines()[-1]
                status = f"FAILED: {failures[description]} (see {store.error_path(task)})"
            else:
                store.save(task, outcome)
                status = f"success {outcome.metrics['success_rate']:.3f}"
            print(f"[{number}/{len(tasks)}] {description}: {status}", file=sys.stderr)
    return failures


def _publish(grid: "StudyGrid", store: "Store", failures: dict[str, str]) -> None:
    from muav_mec.study.runs.figures import write_figures
    from muav_mec.study.runs.findings import gather
    from muav_mec.study.runs.latex import write_latex
    from muav_mec.study.runs.report import REPORT_NAME, summarise, write_report
    from muav_mec.study.runs.tables import write_tables

    results = {name: result for name, (task, _) in grid.tasks().items() if (result := store.result(task))}
    findings = gather(grid, results)
    tables = summarise(grid.study, findings)
    write_tables(grid, results, store.out)
    write_latex(tables, store.out)
    write_report(grid.study, tables, write_figures(grid.study, findings, store.out), failures, store.out)
    lines = []
    for caption, (rows, conditions) in tables.items():
        lines += [caption, *common.aligned(rows), *conditions, ""]
    common.print_lines([*lines, str(store.out / REPORT_NAME)])
