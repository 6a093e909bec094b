import json
import math

import numpy as np
import pytest

from muav_mec.config.scenario import Scenario
from muav_mec.errors import InputError
from muav_mec.model.luck import SlotSampler, episode_seeds
from muav_mec.model.scenario import load_scenario
from muav_mec.model.simulator import Simulator
from muav_mec.policy.baselines import PriorPolicy
from muav_mec.resources import CONFIG_DIR

DEGREES = "lat,lon\n48.85,2.35\n48.86,2.35\n48.85,2.37\n"
METRES = "x,y\n-100,5000\n700.5,5200\n300,5100\n"
LAYOUT = "devices: {layout: {kind: file, path: sites.csv}}\n"


@pytest.fixture
def site(tmp_path):
    def load(table, keys="", *overrides):
        (tmp_path / "sites.csv").write_bytes(table if isinstance(table, bytes) else table.encode())
        (tmp_path / "site.yaml").write_text(keys if "layout" in keys else LAYOUT + keys)
        return load_scenario(tmp_path / "site.yaml", overrides)

    return load


def first_state(scenario):
    return Simulator(scenario, episode_seeds(0, 1)).state


def metres_per_degree(latitude_deg):
    """East and north, from the radii of curvature of WGS 84."""
    squared_eccentricity, latitude = 0.00669438, math.radians(latitude_deg)
    shrink = 1 - squared_eccentricity * math.sin(latitude) ** 2
    normal_m = 6378137 / math.sqrt(shrink)
    return np.radians([normal_m * math.cos(latitude), normal_m * (1 - squared_eccentricity) / shrink])


def test_the_area_follows_from_the_points_and_all_else_moves_with_them(site):
    keys = """
server: {position_m: [0, 4900]}
uavs: {count: 1, start_m: [[10, 5010, 60]]}
safety: {fence_m: [[0, 5000], [500, 5000], [0, 5300]]}"""
    scenario = site(METRES, keys)
    state = first_state(scenario)
    assert scenario.extent_m == (901, 500)  # From (-150, 4850), with 50 m around everything.
    assert state.device_position_m[0].tolist() == [[50, 150], [850.5, 350], [450, 250]]
    assert state.uav_position_m[0].tolist() == [[160, 160, 60]]
    assert scenario.server.position_m == (150, 50)
    assert scenario.fence_m == ((150, 150), (650, 150), (150, 450))


def test_degrees_become_true_metres_for_devices_server_and_start(site):
    keys = "server: {position_deg: [48.86, 2.35]}\nuavs: {start_deg: [[48.85, 2.37, 70]]}"
    scenario = site(DEGREES, keys)
    state, (east_m, north_m) = first_state(scenario), metres_per_degree(48.855)
    devices_m = state.device_position_m[0]
    expected_m = [[0, 0], [0, 0.01 * north_m], [0.02 * east_m, 0]]
    np.testing.assert_allclose(devices_m - devices_m[0], expected_m, atol=0.3)
    np.testing.assert_allclose(scenario.server.position_m, devices_m[1], atol=0.01)
    np.testing.assert_allclose(state.uav_position_m[0, 0], [*devices_m[2], 70], atol=0.01)


def test_zones_in_the_file_s_metres_move_with_the_area_and_do_not_widen_it(site):
    scenario = site(METRES, "safety: {no_fly_m: [[[0, 5000], [100, 5000], [0, 9000]]]}")
    assert scenario.extent_m == (901, 300)
    assert scenario.safety.no_fly_m == (((150, 50), (250, 50), (150, 4050)),)


def test_zones_in_degrees_and_a_plan_beside_the_scenario_land_where_the_devices_are(site, cli, tmp_path):
    corners = [[48.85, 2.35], [48.86, 2.35], [48.85, 2.37]]  # Those of the devices.
    fence = [[48.84, 2.34], [48.87, 2.34], [48.87, 2.38], [48.84, 2.38]]
    polygons = [{"inclusion": each is fence, "polygon": each, "version": 1} for each in (fence, corners)]
    plan = {"fileType": "Plan", "version": 1, "geoFence": {"version": 2, "polygons": polygons, "circles": []}}
    (tmp_path / "field.plan").write_text(json.dumps(plan))
    scenario = site(DEGREES, f"safety: {{no_fly_deg: [{corners}], plan: field.plan}}")
    np.testing.assert_allclose(scenario.safety.no_fly_m, [scenario.devices.layout.points.position_m] * 2)
    np.testing.assert_allclose(scenario.extent_m, metres_per_degree(48.855) * [0.04, 0.03] + 100, atol=3)
    (copy := tmp_path / "elsewhere" / "copy.yaml").parent.mkdir()
    copy.write_text(cli("scenario", tmp_path / "site.yaml")[1])
    assert load_scenario(copy) == scenario


def test_a_built_in_site_loads_by_its_name():
    assert load_scenario("valley") == load_scenario(CONFIG_DIR / "sites" / "valley.yaml")
    assert load_scenario("valley").devices.layout.points.name[0] == "west phone 1"


def test_a_site_may_straddle_the_180th_meridian(site):
    devices_m = first_state(site("lat,lon\n-17,179.995\n-17,-179.995\n")).device_position_m[0]
    assert devices_m[1, 0] - devices_m[0, 0] == pytest.approx(0.01 * metres_per_degree(-17)[0], abs=0.01)


@pytest.mark.parametrize(
    "table",
    [
        ("\ufeff" + DEGREES.replace("\n", "\r\n")),
        DEGREES.replace(",", ";").replace(".", ","),
        DEGREES.replace(",", "\t"),
        DEGREES.replace("lat,lon", "Latitude (°), LNG "),
        'lat,lon\n"48,85","2,35"\n"48,86","2,35"\n"48,85","2,37"',
        "May; 2024\n\n,,\nname,LON,n,LAT\nCafé,2.35,1,48.85\n,,,\nb,2.35,2,48.86\n,2.37,,48.85\n".encode(
            "cp1252"
        ),
        "x,y,lat,lon\n1,1,48.85,2.35\n2,2,48.86,2.35\n3,3,48.85,2.37\n",
    ],
)
def test_a_table_as_people_save_it_reads_like_a_clean_one(site, table):
    assert site(table).updated({"devices.layout.points.name": None}) == site(DEGREES)


@pytest.mark.parametrize(
    ("table", "decimal"),
    [
        ('x,y\n"1,200",0.5\n0,0', None),
        ("x;y\n1.200;0,5\n0;0", None),
        ("x;y\n1 200;5E-1\n0;0", None),
        ("x;y\n1.200;5E-1\n0;0", '","'),
    ],
)
def test_thousands_are_read_where_the_decimal_mark_is_known(site, table, decimal):
    overrides = [f"devices.layout.decimal={decimal}"] if decimal else []
    assert site(table, "", *overrides) == site("x,y\n1200,0.5\n0,0")


def test_each_device_draws_from_its_own_ranges_and_empty_cells_from_the_scenario_s(site):
    table = """x,y,bits_min,bits_max,deadline_s,battery_j,arrival_probability
0,0,1000,2000,0.01,3,1
9,9,,,0.1,,0.25
5,5,7e5,7e5,,0,0"""
    scenario = site(table, "tasks: {bits: [5000, 6000]}")
    luck = SlotSampler(scenario, episode_seeds(0, 50))
    draws = [luck.sample() for _ in range(40)]
    bits, deadline_s = (np.concatenate([getattr(d, name) for d in draws]) for name in ("bits", "deadline_s"))
    np.testing.assert_allclose((bits > 0).mean(0), [1, 0.25, 0], atol=0.03)
    for column, ends in zip(bits.T, [(1000, 2000), (5000, 6000)], strict=False):
        np.testing.assert_allclose([column[column > 0].min(), column.max()], ends, rtol=0.01)
    np.testing.assert_allclose(deadline_s.min(0), [0.01, 0.1, 0.02], rtol=0.01)
    np.testing.assert_allclose(deadline_s.max(0), [0.01, 0.1, 0.04], rtol=0.01)
    np.testing.assert_allclose(first_state(scenario).device_battery_j, [[3, 10, 0]])
    # Training shortens an episode by scaling this one key.
    halved = scenario.updated({"devices.battery_j": scenario.devices.battery_j / 2})
    np.testing.assert_allclose(first_state(halved).device_battery_j, [[1.5, 5, 0]])


def test_a_stored_site_opens_without_its_file_and_names_no_path(site, tmp_path):
    scenario = site(DEGREES)
    (tmp_path / "sites.csv").unlink()
    stored = scenario.model_dump_json()
    assert Scenario.model_validate_json(stored) == scenario == scenario.updated({})
    assert "sites.csv" not in stored
    assert tmp_path.name not in stored


def test_a_file_set_on_a_built_in_scenario_replaces_its_geometry(site, tmp_path, monkeypatch):
    expected = site(METRES)
    monkeypatch.chdir(tmp_path)
    got = load_scenario("disaster", ["devices.layout.kind=file", "devices.layout.path=sites.csv"])
    assert (got.devices, got.area_m, got.server) == (expected.devices, expected.area_m, expected.server)
    assert got.slots == 1500


@pytest.mark.parametrize(
    ("table", "keys", "message"),
    [
        (
            "lat,lon\n144.9,-37.8",
            "",
            "row 2: latitude 144.9 is past 90, so latitude and longitude seem swapped",
        ),
        (DEGREES + "\n2.36,48.85", "", "row 6: latitude and longitude seem swapped"),
        (DEGREES + "45.76,4.84", "", "row 5: (45.76, 4.84) is 392 km from"),
        (DEGREES + "-48.85,-177.65", "", "row 5: (-48.85, -177.65) is 12732 km"),
        (DEGREES + "48.85,235", "", "row 5: (48.85, 235) is not on Earth"),
        (METRES + "300000,0", "", "row 5: (300000, 0) is 300 km"),
        (DEGREES + "48.85,", "", "row 5: longitude is empty"),
        (DEGREES + "48.85,nan", "", "row 5: longitude: 'nan' is not a number"),
        (DEGREES + "48,85,2,35", "", "row 5: more cells than the header's 2"),
        ('lat,lon,name\n1,1,"open\n1,1,b', "", "row 2: not CSV"),
        ("x,y\n2.35,48.85\n2.36,48.86", "", "as degrees would"),
        ("x_m,y_m\n2.35,48.85\n2.36,48.86", "", "as degrees would"),
        (DEGREES, "safety: {no_fly_m: [[[0, 0], [9, 0], [0, 9]]]}", "give safety.no_fly_deg"),
        (METRES, "safety: {plan: a.plan}", "safety.plan: the site is in metres"),
        (DEGREES, "safety: {no_fly_deg: [[[48.85, 2.35], [48.86, 2.35], [2, 48]]]}", "no_fly_deg[0][2]: "),
        (METRES, "devices: {layout: {}}\nsafety: {plan: a.plan}", "needs a layout file in degrees"),
        ("x;y\n1.200;300", "", "row 2: x_m: '1.200' may have decimals or thousands"),
        ("lat,Latitude,lon\n1,1,1", "", "row 1: the column 'Latitude' gives latitude a second time"),
        ("x,y,batery_j\n1,1,1", "", "'batery_j' is nearly 'battery_j'"),
        ("x,y,deadline_ms\n1,1,20", "", "'deadline_ms' is nearly 'deadline_s'"),
        ("x,y,deadline_s\n1,1,20", "", "row 2: deadline_s: 20 s is over the 10 s"),
        ("x,y,bits_min,bits_max\n1,1,9,3", "", "row 2: bits_min is above bits_max"),
        ("x,y,bits_min,bits_max\n1,1,9,", "", "row 2: fill in both"),
        ("x,y,bits_min\n1,1,9", "", "give 'bits' alone, or"),
        ("x,y,battery_j\n1,1,-2", "", "row 2: battery_j: give a value from 0"),
        ("id,x,y\n1,10,20\n2,30,40\nTotal:,40,60", "", "row 4: 'Total:' seems to sum up the rows above"),
        pytest.param(
            "x,y" + ",a" * 20_000 + "\n1,1", "", "row 1: past the limit of 16,384 col", id="columns"
        ),
        ("x,y\n", "", "no rows under the header"),
        ("a,b\n1,2", "", "no header row names the coordinates"),
        pytest.param("x,y\n" + "1,1\n" * 5001, "", "row 5002: past the limit of 5000", id="rows"),
        pytest.param(" " * 5_000_001, "", "larger than the limit of 5,000 kB", id="bytes"),
        (
            DEGREES,
            "server: {position_deg: [2.35, 48.85]}",
            "server.position_deg: latitude and longitude seem",
        ),
        (DEGREES, "server: {position_m: [500, 500]}", "give server.position_deg"),
        (DEGREES, "uavs: {start_deg: [[48.85, 2.35, 500]]}", "uavs.start_deg[0]: keep the altitude within"),
        (METRES, "area_m: 1000", "area_m: follows from the layout's file"),
        (METRES, "devices: {count: 20, layout: {kind: file, path: sites.csv}}", "has 3 devices, not 20"),
        (METRES, "devices: {layout: {kind: file, pth: sites.csv}}", "pth: unknown key; did you mean 'path'?"),
        (METRES, "devices: {layout: {kind: file, path: site.csv}}", "site.csv: cannot be read"),
        (METRES, "devices: {layout: {}}\nserver: {position_deg: [1, 1]}", "needs a layout file in degrees"),
    ],
)
def test_what_is_wrong_or_ambiguous_gets_one_line_that_names_the_row_or_key(
    site, tmp_path, table, keys, message
):
    with pytest.raises(InputError) as caught:
        site(table, keys)
    assert str(caught.value).startswith(str(tmp_path))
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


def test_uavs_are_held_at_the_edges_of_an_oblong_area(start):
    simulator = start(episodes=8, area_m=[900, 30], uavs__speed_mps=1000, uavs__count=1, slot_s=1)
    assert (simulator.state.device_position_m.max((0, 1)) // [100, 10]).tolist() == [8, 2]
    action = PriorPolicy(simulator.scenario).act(simulator.state)
    simulator.step(action._replace(velocity_mps=action.velocity_mps + np.float32([0, 999, 0])))
    assert (simulator.state.uav_position_m[..., 1] == 30).all()
