import re

import pytest

from muav_mec.config.fleet_file import load_fleet
from muav_mec.config.loading import builtin_scenarios
from muav_mec.config.scenario import Scenario
from muav_mec.errors import InputError
from muav_mec.model.scenario import load_scenario


def load(tmp_path, content):
    path = tmp_path / "site.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_scenario(path)


def test_keys_left_out_take_the_values_of_paper_but_for_the_backhaul(tmp_path):
    assert load(tmp_path, "format: 1") == load_scenario("paper").updated({"radio.backhaul_sharing": "shared"})


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("", (2, 0.002, 0.005, "lease", 1, (150, 100))),
        ("format: 2", (2, 0.002, 0.005, "lease", 1, (150, 100))),
        ("format: 1", (1, 0, 0, "exchange", 0, (500, 500))),
        ("format: 1\ncontrol: {link_delay_s: 0.005}", (1, 0, 0.005, "exchange", 0, (500, 500))),
        ("server: {position_m: [500, 500]}", (2, 0.002, 0.005, "lease", 1, (500, 500))),
    ],
)
def test_the_format_chooses_the_defaults(tmp_path, head, expected):
    scenario = load(tmp_path, f"{head}\narea_m: [300, 200]")
    assert expected == (
        scenario.format,
        scenario.decision_delay_s,
        scenario.control.link_delay_s,
        scenario.control.coordination,
        scenario.radio.estimate_error_db,
        scenario.server.position_m,
    )


def test_only_the_exchange_waits_for_the_ground():
    leases = load_scenario("congested_field")
    exchange = leases.updated({"control.coordination": "exchange"})
    assert (leases.delay_s, leases.exchange_delay_s, exchange.delay_s) == pytest.approx((0.002, 0.012, 0.012))


def test_the_conditions_are_one_plain_line():
    field, rest = load_scenario("congested_field"), "2 ms to decide, 5 ms ground link, 1 dB channel error"
    assert field.conditions() == f"field: leases, {rest}, shared backhaul"
    assert field.conditions(central=True) == f"field: exchange, {rest}, shared backhaul"
    assert (
        "1 dB channel error (0.5 dB assumed)" in field.updated({"radio.assumed_error_db": 0.5}).conditions()
    )
    paper = "the paper's assumptions: no delay, exact channel"
    assert load_scenario("paper").conditions() == f"{paper}, per-task backhaul"
    assert load_scenario("disaster").conditions() == f"{paper}, shared backhaul"


@pytest.mark.parametrize("name", builtin_scenarios())
def test_a_built_in_scenario_survives_its_stored_form(name):
    scenario = load_scenario(name)
    assert Scenario.model_validate_json(scenario.model_dump_json()) == scenario


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("hertz", ["5E9", "5e+9", "5.0e9", "5_000_000_000", "'5e9'", "05000000000"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, encoding, hertz):
    text = f"# Café site\r\nformat: '1'\r\nslots:\xa01e2\r\nserver:\r\n  cpu_hz: {hertz}  \r\n\r\n"
    assert load(tmp_path, text.encode(encoding)) == Scenario(format=1).updated(
        {"slots": 100, "server.cpu_hz": 5e9}
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("uavs: {cuont: 3}", "uavs.cuont: unknown key; did you mean 'count'?"),
        ("devices: {layout: {zzz: 3}}", "the keys here are kind, clusters, spread_m"),
        ("uavs: {count: 0}", "uavs.count: should be greater than or equal to 1, not 0"),
        ("uavs: {count: 2.5}", "uavs.count: should be a valid integer"),
        ("uavs: {count: yes}", "uavs.count: is a truth value"),
        ("devices: {count: 5001}", "devices.count: should be less than or equal to 5000"),
        ("area_m: .nan", "area_m: should be a finite number"),
        ("area_m: 1,000", "area_m: should be a valid number"),
        ("slots: 1:30", "slots: should be a valid integer"),
        ("tasks: {bits: [9, 3]}", "tasks.bits: the range is backwards; write [3, 9]"),
        ("tasks: {bits: 5}", "tasks.bits: should be a range"),
        ("tasks: {bits: [-1, 3]}", "tasks.bits[0]: should be greater than 0"),
        ("tasks: {deadline_s: [20, 40]}", "for milliseconds write 0.04"),
        ("decision_delay_s: 5", "decision_delay_s: 5 s leaves no task any time"),
        ("devices: {layout: {kind: clusters}}", "needs both 'clusters' and 'spread_m'"),
        ("uavs: {start_m: [[1, 1, 60], [50, 1, 60]]}", "2 positions for 3 UAVs"),
        ("uavs: {count: 1, start_m: [[1, 1, 6]]}", "uavs.start_m[0]: keep the altitude within [50, 120]"),
        ("radio: {backhaul_sharing: all}", "should be 'shared' or 'per_task'"),
        ("format: 3", "format: this release reads formats 1 and 2, not 3"),
        (
            "control: {coordination: exchange, link_delay_s: 0.019}",
            "an exchange takes 0.04 s, which leaves no",
        ),
        ("radio: {estimate_error_db: 21}", "radio.estimate_error_db: should be less than or equal to 20"),
        ("format: 1\ncontrol: 3", "control: should hold 'key: value' lines"),
        ("faults: [{kind: link_delay}]", "kind: link_delay needs 'delay_s'"),
        ("faults: [{kind: link_loss, share: 0.2, delay_s: 1}]", "kind: link_loss takes no 'delay_s'"),
        ("slots: 5\nslots: 6", "line 2: the key 'slots' is given twice"),
        ("uavs:\n\tcount: 3", "indent with spaces"),
        ("uavs: 3", "uavs: should hold 'key: value' lines"),
        ("", "is empty"),
        ("slots:", "slots: has no value"),
        ("slots: !!python/object/apply:os.getpid []", "line 1"),
        (b"\x89PNG\r\n", "not YAML text"),
        pytest.param("[" * 5000, "not YAML text", id="deep"),
        pytest.param("#" * 200_000, "larger than the limit", id="large"),
    ],
)
def test_a_fault_gets_one_line_that_names_the_file_and_the_cause(tmp_path, content, message):
    with pytest.raises(InputError) as caught:
        load(tmp_path, content)
    assert str(caught.value).startswith(f"{tmp_path / 'site.yaml'}: ")
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("name", ["paper", "paper_printed", "congested", "disaster", "endurance"])
def test_the_first_built_in_scenarios_keep_the_paper_s_assumptions(name):
    scenario = load_scenario(name)
    assert (scenario.format, scenario.control.coordination) == (1, "exchange")
    assert (scenario.delay_s, scenario.control.link_delay_s, scenario.radio.estimate_error_db) == (0, 0, 0)


@pytest.mark.parametrize("name", ["congested", "disaster"])
def test_a_field_scenario_differs_from_its_original_in_the_conditions_alone(name):
    conditions = {
        "format": 2, "decision_delay_s": 0.002, "control": {"coordination": "lease", "link_delay_s": 0.005},
        "radio.estimate_error_db": 1, "radio.backhaul_sharing": "shared",
    }  # fmt: skip
    assert load_scenario(f"{name}_field") == load_scenario(name).updated(conditions)


def test_a_mapping_for_a_section_changes_only_the_keys_that_it_names():
    expected = load_scenario("congested", ["tasks.arrival_probability=0.5"])
    assert expected.tasks.cycles_per_bit != Scenario().tasks.cycles_per_bit
    assert load_scenario("congested", ["tasks={arrival_probability: 0.5}"]) == expected
    assert load_scenario("congested").updated({"tasks": {"arrival_probability": 0.5}}) == expected


def test_the_last_override_wins_over_a_mapping_that_stands_between():
    overrides = ["tasks.bursts.on_s=1", "tasks.bursts={on_s: 2, off_s: 3}", "tasks.bursts.on_s=4"]
    assert load_scenario("paper", overrides).tasks.bursts.model_dump() == {"on_s": 4, "off_s": 3}


def test_the_origin_that_a_fleet_is_told_to_take_is_accepted_on_the_widest_site(tmp_path, write_yaml):
    (tmp_path / "site.csv").write_text("lat,lon\n46.5,7.3\n47,8\n47.1,8.1")  # The corner is 77 km away.
    write_yaml("site.yaml", {"devices": {"layout": {"kind": "file", "path": "site.csv"}}})
    fleet = {"scenario": "site.yaml", "fence_m": [[0, 0], [99, 0], [0, 99]], "uavs": [{"id": 0}]}
    origin = {"latitude_deg": 46, "longitude_deg": 7, "altitude_m": 0}
    with pytest.raises(InputError, match="south-west corner") as caught:
        load_fleet(write_yaml("fleet.yaml", fleet | {"origin": origin}))
    origin |= {key: float(value) for key, value in re.findall(r"(\w+_deg): ([\d.]+)", str(caught.value))}
    assert load_fleet(write_yaml("fleet.yaml", fleet | {"origin": origin})).scenario.devices.count == 3
