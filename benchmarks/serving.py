"""Real tasks: against the prediction and a queue, under light load, with faults, and on shaped links.

./run exec python benchmarks/serving.py [ROW ...]

Each row says whether its targets were met. Run it on an idle machine; all rows take about 22 minutes.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import psutil
import serving_queue

from muav_mec.config.fleet_file import load_serving, portable
from muav_mec.resources import CONFIG_DIR
from muav_mec.ros.bringup.supervisor import Supervisor
from muav_mec.ros.bringup.testbed import Testbed
from muav_mec.serving.experiment import Experiment
from muav_mec.serving.keys import make_keys
from muav_mec.serving.load import Arrival
from muav_mec.serving.prediction import at_load, draw_arrivals, successes
from muav_mec.study.evaluation import evaluate

FLEET = CONFIG_DIR / "fleets" / "testbed.yaml"
SCENARIO, SERVING = load_serving(FLEET)
TUNING_SEED, TUNING_S = 1000, 120
FLAKY = """
import itertools, time
from muav_mec.serving.tones import tones

calls = itertools.count(1)

def flaky(item):
    if (call := next(calls)) == 500:
        time.sleep(1000)
    return tones(item) if call % 200 else 1 / 0
"""

missed = []


def show(title, figures):
    texts = (
        f"{name} {each:.4g}" if isinstance(each, float) else f"{name} {each}"
        for name, each in figures.items()
    )
    print(f"{title}: {', '.join(texts)}", flush=True)


def target(text, is_met):
    print(f"  {'met' if is_met else 'MISSED'}: {text}", flush=True)
    missed.extend([text] * (not is_met))


def success_rate(records):
    return float(np.mean([record.succeeds(task) for task, record in records]))


def left_waiting(records):
    """The requests that had neither an answer nor a closed connection when their devices gave up."""
    return sum(record.status == 0 and record.latency_s >= task.deadline_s for task, record in records)


def write_fleet(folder, **serving):
    content = portable(FLEET) | {
        "serving": SERVING.model_dump(exclude_none=True) | {"keys": "keys"} | serving
    }
    (folder / "given.yaml").write_text(json.dumps(content))
    return folder / "given.yaml"


def processes(*words):
    """Those that this one has started, directly or not, with all these words in their commands."""
    found = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if all(word in " ".join(process.cmdline()) for word in words):
                found.append(process)
    return found


def run(load, seconds, seed, beside=lambda: None, fleet=FLEET, extra=()):
    """The metrics and each task's record. `beside` runs in a thread from the start of the load."""

    def watch():
        while not testbed.experiment.has_started:
            if is_over:
                return
            time.sleep(0.1)
        beside()

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        testbed, is_over = Testbed(fleet, Path(folder), load, seconds, seed, extra=extra), False
        watching = pool.submit(watch)
        try:
            with Supervisor(testbed.programs, testbed.environment) as supervisor:
                supervisor.finish_job()
        finally:
            is_over = True
        if supervisor.stop.received:
            os._exit(130)  # Without waiting for `beside`.
        watching.result()
        return testbed.metrics(), testbed.experiment.records()


def judge_prediction(metrics):
    gap = abs(metrics["success_rate"] - metrics["predicted_success_rate"])
    target("within 0.05 of the prediction", gap <= 0.05)
    target("results equal those of a direct call", not metrics["wrong_results"])


def against_the_prediction(load, args):
    metrics, _ = run(load, args.seconds, args.seed)
    plain = at_load(SCENARIO, SERVING, load).updated({"slots": round(args.seconds / SCENARIO.slot_s)})
    metrics["evaluate"] = evaluate(plain, "heuristic", 1, args.seed).summary()["success_rate"]
    show(f"load {load}", metrics)
    judge_prediction(metrics)
    return metrics


def tuned_queue(load, args, admits=False):
    """Its best setting on another seed, and its modelled success with that on this seed."""

    def model(seconds, seed):
        arrivals = draw_arrivals(SCENARIO, SERVING, load, seconds, seed)
        return partial(
            serving_queue.modelled_success,
            SCENARIO,
            SERVING,
            serving_queue.nearest_uavs(SCENARIO, seed),
            arrivals,
        )

    setting = max(serving_queue.settings(admits), key=model(TUNING_S, TUNING_SEED))
    modelled = model(args.seconds, args.seed)(setting)
    show("the queue, modelled", {"success_rate": modelled} | setting._asdict())
    return setting, modelled


def half(args):
    """1.5 min: half the capacity, against the prediction"""
    against_the_prediction(0.5, args)
    tuned_queue(0.5, args)


def full(args):
    """1.5 min: the capacity, against the prediction"""
    against_the_prediction(1, args)
    tuned_queue(1, args)


def double(args):
    """3 min: twice the capacity, against the prediction and a first-come-first-served queue"""
    ours = against_the_prediction(2, args)
    target("success of at least 0.4", ours["success_rate"] >= 0.4)
    target("Jain of at least 0.98", ours["jain"] >= 0.98)
    tuned_queue(2, args, admits=True)
    setting, modelled = tuned_queue(2, args)
    nearest = serving_queue.nearest_uavs(SCENARIO, args.seed)
    with tempfile.TemporaryDirectory() as name:
        experiment = Testbed(FLEET, Path(name), 2, args.seconds, args.seed).experiment
        asyncio.run(serving_queue.serve(SCENARIO, experiment.serving, nearest, setting, experiment.command))
        theirs = experiment.metrics()
    show(
        "the queue, run", {name: theirs[name] for name in ("success_rate", "jain", "latency_p50_s", "tasks")}
    )
    ratio = ours["success_rate"] / max(theirs["success_rate"], modelled)
    target(f"more on time than the queue, run or modelled: {ratio:.3f} times", ratio > 1)
    target("1.3 times as many", ratio >= 1.3)


def light(args):
    """1.5 min: the time that a task takes beyond its own transfer and computing"""
    metrics, _ = run(0.1, args.seconds, args.seed)
    show("load 0.1", metrics)
    target("at most a slot and 5 ms at the median", metrics["overhead_p50_s"] <= SCENARIO.slot_s + 0.005)


def greedy(args):
    """1 min: half the capacity, and one device that alone offers more than five times all of it"""
    flood = [Arrival(step / 100, 0, 20 * 1024, 0.7) for step in range(3000)]
    metrics, records = run(0.5, 30, args.seed, extra=flood)
    its, others = ([each for each in records if (each[0].device == 0) == is_its] for is_its in (True, False))
    tasks = [task for task, _ in records]
    predicted = successes(SCENARIO, SERVING, "heuristic", tasks, args.seed)[
        [task.device > 0 for task in tasks]
    ]
    show(
        "a greedy device",
        {
            "its_success_rate": success_rate(its),
            "the_others": success_rate(others),
            "predicted_for_them": float(predicted.mean()),
            "send_lag_p99_s": metrics["send_lag_p99_s"],
        },
    )
    target("the others keep 0.9 of their tasks", success_rate(others) >= 0.9)


def kills(args):
    """1.5 min: a worker, a UAV, the server and the broker are killed, and started again"""
    victims = {
        "a worker": lambda: processes("serving.worker")[:1],
        "a UAV": lambda: processes("serving.main", "uav_1") + processes("ros.main uav ", "uav_id:=1"),
        "the server": lambda: processes("serving.main", " server") + processes("ros.main ground_server"),
        "the broker": lambda: processes("ros.main broker"),
    }
    period_s, killed_s = 15, {}

    def kill():
        for name, find in victims.items():
            time.sleep(period_s if killed_s else 3)
            found, killed_s[name] = find(), time.monotonic()
            assert found, name
            for process in found:
                process.kill()

    metrics, records = run(0.5, period_s * len(victims) + 3, args.seed, kill)
    # A start takes 2 s and more, so the first span shows the fleet without what was killed.
    spans_s = (0, 2), (2, 10), (10, period_s - 1)
    for name, at_s in killed_s.items():
        parts = [[each for each in records if low <= each[1].sent_s - at_s < high] for low, high in spans_s]
        rates = {
            f"{low} to {high} s": success_rate(part) for (low, high), part in zip(spans_s, parts, strict=True)
        }
        show(f"success with {name} killed", rates)
        target("service goes on", success_rate(parts[-1]) >= 0.9)
    show("all four", metrics | {"left_waiting": left_waiting(records)})
    target("an answer or a closed connection by each deadline", not left_waiting(records))
    target("results equal those of a direct call", not metrics["wrong_results"])


def flaky(args):
    """1 min: each worker raises on every 200th item, and hangs on its 500th"""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "flaky.py").write_text(FLAKY)
        service = SERVING.services[0].model_dump() | {"function": "flaky.py:flaky"}
        metrics, records = run(0.5, 30, args.seed, fleet=write_fleet(Path(folder), services=[service]))
    show("a service that raises and hangs", metrics | {"left_waiting": left_waiting(records)})
    target("an answer or a closed connection by each deadline", not left_waiting(records))
    target("service goes on", success_rate(records[-len(records) // 4 :]) >= 0.8)


def memory(args):
    """11 min: the resident memory of the fleet's processes at twice the capacity"""
    minutes = []

    def measure():
        # Not the load generator, which keeps a record of each task.
        fleet = [each for each in processes("muav_mec.") if "muav_mec.serving.load" not in each.cmdline()]
        used_s = sum(sum(each.cpu_times()[:2]) for each in fleet)
        for _ in range(10):
            time.sleep(60)
            minutes.append([each.memory_info().rss / 1e6 for each in fleet])
        cores = (sum(sum(each.cpu_times()[:2]) for each in fleet) - used_s) / 600
        show("the fleet", {"processes": len(fleet), "cores": cores})

    metrics, records = run(2, 603, args.seed, measure)
    show("load 2 for 10 minutes", metrics)
    for minute in range(10):
        part = [(task, record) for task, record in records if task.at_s // 60 == minute]
        lag_s = np.ptp([record.sent_s - task.at_s for task, record in part])
        show(
            f"minute {minute + 1}",
            {"success_rate": success_rate(part), "left_waiting": left_waiting(part), "send_lag_s": lag_s},
        )
    totals, growth = [round(sum(each), 1) for each in minutes], np.subtract(minutes[-1], minutes[0])
    show("MB after each minute", {"all": totals, "growth_of_each": growth.round(1).tolist()})
    target("memory grows by under 1% after the first minute", max(totals) < 1.01 * totals[0])


@contextmanager
def started(*words):
    process = subprocess.Popen(
        ["setpriv", "--pdeathsig", "TERM", *map(str, words)], stdout=subprocess.DEVNULL
    )
    try:
        yield process
    finally:
        process.terminate()
        process.wait()


def new_namespace(stack):
    """The id of a process in it. It ends with the stack, and has no link to this computer's network."""
    holder = stack.enter_context(started("unshare", "--net", "sleep", "infinity"))
    while Path(f"/proc/{holder.pid}/ns/net").readlink() == Path("/proc/self/ns/net").readlink():
        assert holder.poll() is None, "namespaces need root"
        time.sleep(0.01)
    return holder.pid


def inside(pid):
    return "nsenter", f"--net=/proc/{pid}/ns/net"


def shaped_network(stack, hosts, mbps):
    """A namespace for each host, with one link to a bridge that is shaped both ways."""
    bridge, spaces = new_namespace(stack), {name: new_namespace(stack) for name in hosts}
    shape = f"root tbf rate {mbps}mbit burst 8kb latency 100ms"
    steps = [(bridge, "ip link add name air up type bridge mcast_snooping 0")]
    for name, pid in spaces.items():
        steps += [
            (bridge, f"ip link add name {name} up master air type veth peer name radio netns {pid}"),
            (bridge, f"tc qdisc add dev {name} {shape}"),
            (pid, f"tc qdisc add dev radio {shape}"),
            (pid, f"ip address add {hosts[name]}/24 dev radio"),
            (pid, "ip link set lo up"),
            (pid, "ip link set radio up"),
            (pid, "ip route add 224.0.0.0/4 dev radio"),  # For the discovery of DDS.
        ]
    for pid, step in steps:
        subprocess.run([*inside(pid), *step.split()], check=True)
    return spaces


def namespaces(args):
    """1.5 min, as root: the field's commands in five network namespaces, on links shaped with tc"""
    uavs = [f"uav_{uav}" for uav in range(SCENARIO.uavs.count)]
    hosts = {name: f"10.99.0.{number}" for number, name in enumerate(["devices", "ground", *uavs], 1)}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        spaces, ground = shaped_network(stack, hosts, args.mbps), hosts["ground"]
        gateways = [f"{hosts[name]}:8440" for name in uavs]
        fleet = write_fleet(folder, gateways=gateways, broker=f"{ground}:8450", server=f"{ground}:8451")
        make_keys(load_serving(fleet)[1], SCENARIO.devices.count)
        experiment = Experiment(fleet, folder, 1, args.seconds, args.seed)
        product = sys.executable, "-m", "muav_mec.cli.main"
        shared = "--fleet", fleet, "--open", "--seed", args.seed
        stack.enter_context(started(*inside(spaces["ground"]), *product, "ground", *shared))
        for uav, name in enumerate(uavs):
            stack.enter_context(started(*inside(spaces[name]), *product, "uav", "--id", uav, *shared))
        subprocess.run([*inside(spaces["devices"]), *experiment.command], check=True)

        metrics = experiment.metrics()
    show(f"load 1 in five namespaces, {args.mbps:g} Mbit/s", metrics)
    judge_prediction(metrics)


ROWS = {row.__name__: row for row in (half, full, double, light, greedy, kills, flaky, namespaces, memory)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {name:<12}{row.__doc__}" for name, row in ROWS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", choices=list(ROWS), metavar="ROW", help="default: all")
    parser.add_argument("--seed", type=int, default=2028)
    parser.add_argument(
        "--seconds", type=float, default=60, help="of half, full, double, light and namespaces"
    )
    parser.add_argument("--mbps", type=float, default=10, help="of each link between namespaces")
    arguments = parser.parse_args()
    for name in arguments.rows or ROWS:
        ROWS[name](arguments)
    sys.exit(bool(missed))
