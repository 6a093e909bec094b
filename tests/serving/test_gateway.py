"""What a device sees of a fleet."""

import asyncio
import json
import os
import signal
import socket
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack

import pytest

from muav_mec.serving import keys, web
from muav_mec.serving.client import Device, NotServedError
from muav_mec.serving.gateway import start_gateway

ITEMS = [f"{number:04}" for number in range(10)]
BODY = "".join(ITEMS).encode()


def offload(fleet, device, body, gateways, deadline_s=10):
    async def run():
        async with Device(gateways, fleet.tokens[device], fleet.authority) as client:
            return await client.offload("act", body, deadline_s)

    return asyncio.run(run())


def workers_of(response):
    assert response.status == 200, response.text
    return [worker for _, worker in json.loads(response.text)]


def test_a_batch_is_split_as_granted_and_its_results_keep_their_order(fleet):
    results = json.loads(fleet.post(fleet.device(alpha=0.3), BODY).text)
    assert [item for item, _ in results] == ITEMS
    workers = [worker for _, worker in results]
    on_server = set(workers_of(fleet.post(fleet.device(alpha=0), BODY)))
    on_uav = set(workers_of(fleet.post(fleet.device(alpha=1), BODY)))
    assert (set(workers[:3]), set(workers[3:])) == (on_uav, on_server)
    assert on_uav != on_server


def test_a_cpu_never_runs_faster_than_the_scenario_s(fleet):
    started_s = time.monotonic()
    with ThreadPoolExecutor() as pool:
        answers = list(
            pool.map(lambda device: fleet.post(device, BODY * 5), [fleet.device(), fleet.device()])
        )
    assert [answer.status for answer in answers] == [200, 200]
    assert time.monotonic() - started_s >= 100 * 0.0032


def test_a_body_is_asked_for_only_after_the_grant(fleet):
    device = fleet.device(None)
    connection = fleet.open(device, len(BODY), Expect="100-continue")
    fleet.until(lambda: device in fleet.hub.rollout.world.shown)
    connection.sock.settimeout(0.1)
    with pytest.raises(TimeoutError):
        connection.sock.recv(100)
    connection.sock.settimeout(60)
    fleet.grants[device] = 0, 1.0
    assert connection.sock.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    connection.send(BODY)
    assert fleet.answer(connection).status == 200


def test_a_task_with_no_grant_is_refused_once_its_wait_is_over_and_needs_no_body(fleet):
    started_s = time.monotonic()
    answer = fleet.answer(fleet.open(fleet.device(None), 4, "/act?deadline_s=10&wait_s=0.1"))
    assert answer.status == 503
    assert time.monotonic() - started_s < 10  # With time to spare for computing it itself.


def test_curl_and_the_client_follow_a_redirect_and_the_task_counts_once(fleet, tmp_path):
    device, (first, second) = fleet.device(uav=1), fleet.serving.gateways
    (tmp_path / "body").write_bytes(BODY)
    words = ["curl", "-sS", "--noproxy", "*", "--cacert", fleet.authority, "--location-trusted"]
    words += ["--oauth2-bearer", fleet.tokens[device], "-H", "Expect: 100-continue", "-w", "%{url_effective}"]
    words += ["--data-binary", f"@{tmp_path}/body", f"https://{first}/act?deadline_s=10"]
    results, url = subprocess.check_output(words, text=True, timeout=60).splitlines()
    assert [item for item, _ in json.loads(results)] == ITEMS
    assert url.startswith(f"https://{second}/act?deadline_s=9.")
    assert [item for item, _ in offload(fleet, device, BODY, [first])] == ITEMS
    fleet.until(lambda: fleet.hub.rollout.state.arrived[0, device] >= 2)
    assert fleet.hub.rollout.state.success_rate[0, device] == 1


def test_a_redirect_is_of_no_use_to_another_device_or_for_a_larger_body(fleet):
    device = fleet.device(uav=1)
    path = "/" + fleet.post(device, BODY).headers["Location"].split("/", 3)[3]
    assert fleet.post(fleet.device(uav=1), BODY, path, uav=1).status == 503
    assert fleet.post(device, BODY * 2, path, uav=1).status == 503
    assert fleet.post(device, BODY, path, uav=1).status == 200
    assert fleet.post(device, BODY, path, uav=1).status == 503


@pytest.mark.parametrize(
    ("status", "size", "path", "headers"),
    [
        (401, 4, "/act?deadline_s=1", {"Authorization": None}),
        (401, 4, "/act?deadline_s=1", {"Authorization": "Bearer 0123\xe9"}),
        (404, 4, "/os:system?deadline_s=1", {}),
        (411, None, "/act?deadline_s=1", {"Transfer_Encoding": "chunked"}),
        (413, 100_004, "/act?deadline_s=1", {}),
        (415, 4, "/act?deadline_s=1", {"Content_Encoding": "gzip"}),
        (400, 0, "/act?deadline_s=1", {}),
        (400, 5, "/act?deadline_s=1", {}),
        *(
            (400, 4, f"/act?{query}", {})
            for query in ("", "deadline_s=nan", "deadline_s=-1", "deadline_s=1&task=x")
        ),
        (503, 100_000, "/act?deadline_s=1", {}),
    ],
)
def test_a_request_past_a_limit_is_refused_from_its_headers_alone(fleet, status, size, path, headers):
    answer = fleet.answer(fleet.open(fleet.device(), size, path, **headers))
    assert (answer.status, answer.text.count("\n")) == (status, 1)


def test_a_device_that_stalls_holds_only_its_own_places(fleet):
    slow = fleet.device()
    stalled = [fleet.open(slow, len(BODY)) for _ in range(fleet.scenario.tasks.queue)]
    for connection in stalled:
        connection.send(BODY[:3])
    fleet.until(lambda: fleet.hub.rollout.ledger._open[slow] == len(stalled))
    for uav in (0, 1):
        answer = fleet.post(slow, BODY, uav=uav)
        assert answer.status == 429
        assert int(answer.headers["Retry-After"]) >= 1
    assert fleet.post(fleet.device(), BODY).status == 200
    for connection in stalled:
        connection.close()
    fleet.until(lambda: fleet.hub.rollout.ledger._open[slow] == 0)


def test_a_body_that_never_comes_gets_an_answer_and_lowers_the_link_s_gain(fleet):
    slow, other = fleet.device(), fleet.device()
    before = fleet.hub.rollout.state.gain[0, 0].copy()
    assert fleet.answer(fleet.open(slow, 4, "/act?deadline_s=0.6&wait_s=0.5")).status == 504
    fleet.until(lambda: fleet.hub.rollout.state.gain[0, 0, slow] < before[slow] / 100)
    assert fleet.hub.rollout.state.gain[0, 0, other] == pytest.approx(before[other], rel=1e-3, abs=0)


def test_a_connection_that_says_nothing_is_closed(fleet, monkeypatch):
    monkeypatch.setattr(web, "FIRST_REQUEST_S", 0.5)
    with fleet.trust.wrap_socket(
        fleet.connect(fleet.serving.gateways[0]), server_hostname="127.0.0.1"
    ) as idle:
        idle.sendall(b"POST /act HTTP/1.1\r\n")
        assert idle.recv(100) == b""


@pytest.mark.parametrize(
    ("item", "alpha", "status", "text"),
    [
        (b"fail", 1, 500, "raised ZeroDivisionError"),
        (b"fail", 0, 500, "on the server"),
        (b"exit", 1, 500, "worker ended"),
        (b"hang", 1, 504, "deadline"),
        (b"hang", 0, 504, "deadline"),
    ],
)
def test_a_service_that_raises_crashes_or_hangs_fails_only_that_task(fleet, item, alpha, status, text):
    device = fleet.device(alpha=alpha)
    answer = fleet.post(device, item, f"/act?deadline_s={0.6 if item == b'hang' else 10}&wait_s=5")
    assert answer.status == status
    assert text in answer.text
    for each in (fleet.device(alpha=alpha), device):
        assert fleet.post(each, BODY).status == 200


def test_one_device_s_hanging_tasks_leave_a_worker_to_the_others(fleet):
    device = fleet.device(uav=1)
    hanging = [fleet.open(device, 4, "/act?deadline_s=1.5&wait_s=1", uav=1) for _ in range(3)]
    for connection in hanging:
        connection.send(b"hang")
    fleet.until(
        lambda: fleet.hub.rollout.ledger._open[device] == 3 and not fleet.hub.rollout.ledger.waiting[device]
    )
    assert fleet.post(fleet.device(uav=1), b"0000", "/act?deadline_s=1&wait_s=1", uav=1).status == 200
    assert {fleet.answer(connection).status for connection in hanging} <= {500, 504}


def test_a_task_that_a_slow_service_has_made_hopeless_is_refused_and_not_run(fleet):
    """The second task needs 0.96 s of its 1.3 s, and the first keeps the device's worker for 0.6 s."""
    device = fleet.device()
    first = fleet.open(device, 4)
    first.send(b"slow")
    second = fleet.post(device, BODY * 30, "/act?deadline_s=1.3")
    assert (second.status, second.text) == (503, "the CPU cannot finish it in time\n")
    assert fleet.answer(first).status == 200


def test_killed_workers_are_replaced(fleet):
    killed = set()
    for _ in range(2):
        (worker,) = workers_of(fleet.post(fleet.device(), b"0000"))
        assert worker not in killed
        killed.add(worker)
        os.kill(worker, signal.SIGKILL)
        fleet.until(lambda worker=worker: not os.path.exists(f"/proc/{worker}"))  # noqa: PTH110
    assert not killed & set(workers_of(fleet.post(fleet.device(), BODY)))


def test_without_the_server_forwarded_work_is_refused_and_the_backhaul_counts_as_down(fleet):
    world = fleet.hub.rollout.world
    before = world.state.backhaul_gain.copy()
    fleet.stop("server")
    assert fleet.post(fleet.device(alpha=0.5), BODY).status == 503
    assert fleet.post(fleet.device(alpha=1), BODY).status == 200
    fleet.until(lambda: (world.state.backhaul_gain < 1e-9 * before).all())
    assert (world.state.backhaul_gain > 0).all()
    fleet.start("server")
    fleet.until(lambda: world.has_server.all())
    assert fleet.post(fleet.device(alpha=0.5), BODY).status == 200


def test_the_client_tries_the_next_uav_and_says_when_none_answers(fleet):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        gone = f"127.0.0.1:{closed.getsockname()[1]}"
        assert len(offload(fleet, fleet.device(), BODY, [gone, fleet.serving.gateways[0]])) == len(ITEMS)
        with pytest.raises(NotServedError) as refusal:
            offload(fleet, fleet.device(), BODY, [gone])
    assert refusal.value.status == 0


def test_the_client_leaves_a_uav_that_has_lost_the_broker(fleet):
    """UAV 0 is reached at another address, from where it finds no broker."""
    with socket.socket() as closed, socket.socket() as probe:
        closed.bind(("127.0.0.1", 0))
        probe.bind(("127.0.0.1", 0))
        gone, cut_off = (f"127.0.0.1:{each.getsockname()[1]}" for each in (closed, probe))
        probe.close()
        serving = fleet.serving.model_copy(update={"broker": gone, "gateways": (cut_off,)})
        stack = AsyncExitStack()
        fleet.run(start_gateway(stack, fleet.scenario, serving, 0))
        try:
            results = offload(fleet, fleet.device(uav=1), BODY, [cut_off, fleet.serving.gateways[1]])
            with pytest.raises(NotServedError, match="no link to the broker") as refusal:
                offload(fleet, fleet.device(), BODY, [cut_off])
        finally:
            fleet.run(stack.aclose())
    assert ([item for item, _ in results], refusal.value.status) == (ITEMS, 503)


def says(fleet, address, context, name):
    try:
        with context.wrap_socket(fleet.connect(address), server_hostname=name) as link:
            link.sendall(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
            return link.recv(100)
    except OSError:
        return b""


def test_the_ground_admits_only_the_fleet_s_uavs_and_no_uav_passes_for_the_ground(fleet, tmp_path):
    serving, other = fleet.serving, fleet.serving.model_copy(update={"keys": str(tmp_path / "keys")})
    keys.make_keys(other, 1)
    stranger, member = (keys.tls(each, "uav_0", ssl.Purpose.SERVER_AUTH) for each in (other, serving))
    stranger.load_verify_locations(fleet.authority)
    for address in (serving.server, serving.broker):
        assert says(fleet, address, member, keys.GROUND_NAME).startswith(b"HTTP/1.1")
        assert not says(fleet, address, fleet.trust, keys.GROUND_NAME)
        assert not says(fleet, address, stranger, keys.GROUND_NAME)
    assert not says(fleet, serving.gateways[1], member, keys.GROUND_NAME)


def test_a_gateway_speaks_only_tls(fleet):
    with fleet.connect(fleet.serving.gateways[0]) as plain:
        plain.sendall(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
        assert b"HTTP" not in plain.recv(100)
