import functools
import json
import operator
import re
from pathlib import Path

import pytest
import yaml

from muav_mec.config.loading import builtin_scenarios
from muav_mec.model.scenario import load_scenario


@pytest.mark.parametrize("name", builtin_scenarios())
def test_what_is_printed_loads_as_the_same_scenario(cli, tmp_path, name):
    values = ["uavs.cpu_hz=1234567.891", "faults=[{kind: lose_uav, uav: 1}]"]
    values += [] if load_scenario(name).devices.layout.points else ["area_m=[1e3, 800]"]
    status, out, _ = cli("scenario", name, *(word for value in values for word in ("--set", value)))
    (tmp_path / "mine.yaml").write_text(out)
    assert status == 0
    assert load_scenario(tmp_path / "mine.yaml") == load_scenario(name, values)
    assert all("# " in line or line.endswith(":") for line in out.splitlines())


@pytest.mark.parametrize(
    ("table", "key"),
    [("lat,lon,bits\n1,2,500\n1.01,2,", "position_deg: [1, 2.001]"), ("x,y\n-5,7", "position_m: [-9, 9]")],
)
def test_a_printed_site_loads_from_another_folder_whatever_its_file_is_called(cli, tmp_path, table, key):
    (folder := tmp_path / 'a, "b": #é}').mkdir()
    (folder / "sites.csv").write_text(table)
    (folder / "site.yaml").write_text(
        f"devices: {{layout: {{kind: file, path: sites.csv}}}}\nserver: {{{key}}}"
    )
    out = cli("scenario", "--scenario", folder / "site.yaml")[1]
    (tmp_path / "mine.yaml").write_text(out)
    assert key in out
    assert load_scenario(tmp_path / "mine.yaml") == load_scenario(folder / "site.yaml")


def test_set_changes_what_it_names_and_the_last_one_wins(cli):
    values = ("uavs.count=9", "uavs.count=5", "radio.uplink_hz=2E7", "devices.layout.kind=uniform")
    out = cli("scenario", "disaster", "--json", *(word for value in values for word in ("--set", value)))[1]
    expected = json.loads(cli("scenario", "disaster", "--json")[1])
    expected["uavs"]["count"], expected["radio"]["uplink_hz"] = 5, 2e7
    expected["devices"]["layout"] |= {"kind": "uniform", "clusters": None, "spread_m": None}
    assert json.loads(out) == expected


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("uavs.cuont=5", "paper with --set: uavs.cuont: unknown key; did you mean 'count'?"),
        ("uavs.count", "write KEY=VALUE"),
        ("uavs.count=", "uavs.count: has no value"),
        ("slots.x=1", "'slots' has no keys under it"),
        ("tasks.bits=[1,", "--set tasks.bits: line 1"),
        ("area_m=[5, 0]", "area_m[1]: should be greater than or equal to 1"),
        ("tasks.arrival_probability=30", "should be less than or equal to 1"),
        ("radio.path_loss.model=hata", "give one of altitude_exponent, al_hourani"),
        ("radio.path_loss.model=al_hourani", "needs 'environment'"),
        ("radio.path_loss.environment=urban", "need model: al_hourani"),
    ],
)
def test_a_bad_override_gets_status_2_and_one_line(cli, value, message):
    status, out, err = cli("scenario", "--set", value)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_a_warning_of_an_unfamiliar_scenario_leaves_the_json_whole(cli):
    words = ("--scenario", "paper_printed", "--policy", "congested", "--set", "slots=2", "--episodes", 1)
    _, out, err = cli("evaluate", *words, "--json")
    assert "success_rate" in json.loads(out)
    assert err.startswith("warning: policy congested is used far outside what it was trained on")


def test_a_site_s_template_names_the_columns_that_were_taken(cli, tmp_path):
    (tmp_path / "a.csv").write_text("x,y,Bits,payload,battery_j\n0,0,500,7,2\n9,9,,7,3")
    _, out, _ = cli("scenario", "--set", f"devices.layout={{kind: file, path: {tmp_path / 'a.csv'}}}")
    assert "# Its columns for bits, battery_j override the values below." in out


def test_every_key_that_the_manual_names_is_printed(cli):
    page = (Path(__file__).parents[2] / "docs" / "scenarios.md").read_text()
    tables = page.split("## Formats")[1].split("## Limits")[0]
    keys = re.findall(r"`(.+?)`", "".join(re.findall(r"^\|([^|]*)", tables, re.M)))
    printed = yaml.safe_load(cli("scenario", "congested_field")[1])
    assert "control.link_delay_s" in keys
    for key in keys:
        functools.reduce(operator.getitem, key.split("."), printed)
