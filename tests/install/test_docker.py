"""What can be told of the images and the compose file with no Docker engine."""

import re
import shutil
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).resolve().parents[2]
DOCKERFILE = (ROOT / "docker" / "Dockerfile").read_text()
STAGES = dict(re.findall(r"^FROM \S+ AS (\w+)\n(.*?)(?=^FROM |\Z)", DOCKERFILE, re.M | re.S))
SERVICES = yaml.safe_load((ROOT / "docker" / "compose.yaml").read_text())["services"]


@pytest.mark.parametrize("name", ["uav", "ground"])
def test_a_service_does_not_fly_without_its_keystore(cli, tmp_path, monkeypatch, name):
    service, fleet = SERVICES[name], tmp_path / "fleet"
    shutil.copytree(ROOT / "config" / "fleets", fleet)
    (fleet / "example.yaml").rename(fleet / "fleet.yaml")
    keystore = service["environment"]["ROS_SECURITY_KEYSTORE"]
    monkeypatch.setenv("ROS_SECURITY_KEYSTORE", f"{tmp_path}{keystore}")
    words = [word.replace("/fleet/", f"{fleet}/").replace("${UAV_ID:-}", "1") for word in service["command"]]

    status, _, err = cli(*words[1:])

    assert {keystore, "/fleet"} <= {volume["target"] for volume in service["volumes"]}
    assert status == 2
    assert f"keystore: {tmp_path}{keystore}/enclaves/" in err


@pytest.mark.parametrize("name", ["uav", "ground"])
def test_a_service_s_image_does_not_run_as_root(name):
    assert re.findall(r"^USER (\S+)", STAGES[SERVICES[name]["build"]["target"]], re.M) == ["1000:1000"]


@pytest.mark.parametrize("name", ["uav", "ground"])
def test_an_image_is_compiled_when_built_and_keeps_its_cache_where_the_service_may_write(name):
    stage, entrypoint = STAGES[SERVICES[name]["build"]["target"]], ROOT / "docker" / "entrypoint.sh"
    (built,) = re.findall(r"^RUN MUAV_MEC_CACHE=(\S+) .*muav-mec compile", stage, re.M)
    (used,) = re.findall(r"^ENV .*MUAV_MEC_CACHE=(\S+)", stage, re.M)
    assert f'cp -r {built} "$MUAV_MEC_CACHE"' in entrypoint.read_text()
    assert str(Path(used).parent) in SERVICES[name]["tmpfs"]


def test_the_companion_gets_only_the_locks_that_flying_needs():
    installs = dict(re.findall(r"--target (\S+)((?: -r \S+)+)", STAGES["build"]))
    copied = re.findall(r"COPY --from=build (\S+)", STAGES["companion"])
    locks = "".join(files for target, files in installs.items() if target.startswith(tuple(copied)))

    assert re.findall(r"requirements/(\S+)\.txt", locks) == ["core", "ros", "serve"]
