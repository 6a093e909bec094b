"""The fleet file's section, the keys, the services and their check."""

import asyncio
import json
import re
import socket
import ssl
import stat
from pathlib import Path

import numpy as np
import pytest
from onnx import TensorProto, helper, save

from muav_mec.config.fleet_file import load_serving, portable
from muav_mec.config.serving import Service
from muav_mec.errors import InputError
from muav_mec.serving import keys, services
from muav_mec.serving.experiment import Experiment
from muav_mec.serving.preflight import check_services
from muav_mec.serving.tones import tones
from muav_mec.serving.web import listening

ACT = {"name": "act", "function": "service.py:act", "item_bytes": 4, "cycles_per_bit": 1}


@pytest.mark.parametrize(
    ("scenario", "serving", "message"),
    [
        ({}, {"gateways": ["127.0.0.1:1"]}, "one address for each of the 2 UAVs"),
        ({}, {"broker": "0.0.0.0:1"}, "serving.broker: write HOST:PORT"),
        ({}, {"broker": "ground:1", "server": "ground:1"}, "ground:1 is given twice"),
        ({}, {"services": [ACT, ACT]}, "act is given twice"),
        ({}, {"services": [ACT | {"name": "a/b"}]}, "is part of a URL"),
        ({}, {"services": [ACT | {"model": "a.onnx"}]}, "either a function or a model"),
        ({}, {"services": [ACT | {"item_byte": 4}]}, "did you mean 'item_bytes'"),
        ({}, {"services": [ACT | {"item_bytes": None, "sample": "a"}]}, "tasks.divisible: false"),
        ({"tasks": {}}, {}, "must reach beyond slot_s"),
        ({"control": {"coordination": "exchange"}}, {}, "works by leases"),
    ],
)
def test_a_fleet_that_cannot_serve_is_refused_with_the_cause(fleet_file, scenario, serving, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load_serving(fleet_file(scenario, **serving))


def test_a_rehearsal_s_copy_of_a_fleet_file_listens_on_none_of_its_addresses(fleet_file):
    assert "serving" not in portable(fleet_file())


def test_keys_are_private_never_replaced_and_a_uav_s_files_hold_no_token(fleet_file, cli):
    path = fleet_file()
    folder, serving = path.parent / "serving_keys", load_serving(path)[1]
    with pytest.raises(InputError, match="make the keys"):
        keys.tls(serving, "uav_0", ssl.Purpose.CLIENT_AUTH)
    assert cli("keys", "--fleet", path)[0] == 0
    made = {file.name: file.read_text() for file in folder.iterdir()}
    assert {name for name in made if (folder / name).stat().st_mode & stat.S_IROTH} <= {"ca.pem"}
    tokens = keys.read_tokens(serving)
    assert len(set(tokens)) == 64
    assert not any(token in made[name] for token in tokens for name in made.keys() - {"tokens.csv"})
    assert "PRIVATE" not in made["ca.pem"]
    status, _, error = cli("keys", "--fleet", path)
    assert status == 2
    assert "exists already" in error
    assert made == {file.name: file.read_text() for file in folder.iterdir()}
    with pytest.raises(InputError, match="is for 64 devices, not 65"):
        keys.read_digests(serving, 65)


def test_tones_closer_than_a_fourier_bin_are_told_apart():
    phases = 2 * np.pi * np.arange(512)
    recording = 3000 * np.sin(0.05 * phases) + 1000 * np.sin(0.051 * phases + 1)
    (first, first_size), (second, second_size), *_ = tones(recording.round().astype("<i2").tobytes())
    assert (first, second) == pytest.approx((0.05, 0.051), abs=2e-5)
    assert (first_size, second_size) == pytest.approx((3000, 1000), rel=0.02)
    assert tones(bytes(1024)) == []


def test_an_onnx_service_runs_its_model_on_each_item(tmp_path):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", 2]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "negate", [x], [y])
    save(
        helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 18)]),
        tmp_path / "m.onnx",
    )
    service = Service(name="negate", model="m.onnx", item_bytes=8, cycles_per_bit=1).beside(tmp_path)
    results = services.compute(services.load(service), service, np.array([1, 2, 3, 4], "<f4").tobytes())
    assert json.loads(b"[%b]" % results) == [{"y": [-1, -2]}, {"y": [-3, -4]}]
    with pytest.raises(InputError, match="write item_bytes: 8"):
        services.load(service.model_copy(update={"item_bytes": 4}))
    with pytest.raises(InputError, match=r"absent\.onnx"):
        services.load(service.model_copy(update={"model": str(tmp_path / "absent.onnx")}))


def test_the_check_measures_a_service_and_fails_one_that_this_computer_cannot_keep_up_with(fleet_file):
    """The service burns 3.2 ms on 32 bits, which at a UAV's 1 GHz is 100,000 cycles for each."""
    burn = ACT | {"function": "burn.py:burn"}
    listed = [burn | {"name": "kept", "cycles_per_bit": 2e5}, burn | {"cycles_per_bit": 5e4}]
    path = fleet_file(services=[*listed, ACT | {"name": "absent", "function": "no_such_module:f"}])
    code = "def burn(_):\n    end = process_time() + 0.0032\n    while process_time() < end: pass"
    Path(path.parent, "burn.py").write_text(f"from time import process_time\n{code}")
    kept, too_slow, absent = check_services(*load_serving(path), is_uav=True)
    assert (kept[1], too_slow[1], absent[1]) == (True, False, False)
    assert 1e5 <= float(re.search(r"write at least (\d+)", too_slow[2])[1]) < 2e5
    assert "No module named" in absent[2]


@pytest.mark.parametrize(
    ("service", "message"),
    [
        ({"item_bytes": None, "sample": "service.py"}, "give its item_bytes"),
        ({}, r"service\.py:act: line \d+: UnicodeDecodeError"),  # Its items are text, and not random bytes.
        ({"sample": "absent"}, "absent"),
    ],
)
def test_a_service_for_which_no_load_can_be_made_is_refused_unless_the_user_posts_the_tasks(
    fleet_file, tmp_path, service, message
):
    tasks = {"deadline_s": [0.2, 10], "divisible": False}
    path = fleet_file({"tasks": tasks}, services=[ACT | {"cycles_per_bit": 1e5} | service])
    with pytest.raises(InputError, match=message):
        Experiment(path, tmp_path, 1, 1, 0)
    assert Experiment(path, tmp_path, 0, 1, 0).arrivals == []


def test_a_port_in_use_is_an_error_that_no_gateway_waits_out():
    async def listen(address):
        async with listening(address, ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), None):
            pass

    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="in use") as error:
        asyncio.run(listen(f"127.0.0.1:{taken.getsockname()[1]}"))
    assert error.type is InputError


@pytest.mark.parametrize(
    "words", [("--load", "-1"), ("--load", "nan"), ("--seconds", "0"), ("--seconds", "1e9")]
)
def test_the_testbed_refuses_a_load_or_a_length_that_it_cannot_run(cli, words):
    status, out, error = cli("testbed", *words)
    assert (status, out) == (2, "")
    assert error.startswith(f"muav-mec testbed: {words[0][2:]}: ")
