import numpy as np
import pytest
import shapely

from muav_mec.config.scenario import Scenario
from muav_mec.plots import coverage

# Free space from 40 dB at 1 m, 0.1 W, and no delay.
FREE_SPACE = Scenario().updated({"area_m": 4000, "decision_delay_s": 0, "radio.path_loss.p1": 2})
TASK = coverage.Task(1e5, 0.01)


def test_the_range_ends_where_shannon_s_rate_just_meets_the_deadline():
    """10 Mbit/s in 1 MHz needs an SNR of 1,023."""
    slant2_m2 = 0.1 * 1e-4 / (1023 * 10**-20.4 * 1e6)
    ranges_m = coverage.range_m(FREE_SPACE, TASK, 1e6, np.array([100, np.nan, 2000]))
    assert ranges_m == pytest.approx([(slant2_m2 - 100**2) ** 0.5, 0, 0], abs=0.1)


@pytest.mark.parametrize("absent", [0, 4])
def test_a_uav_that_is_mostly_there_covers_a_disc_and_leaves_the_rest_dead(absent):
    there = (np.arange(10) >= absent)[:, None]
    zones = coverage.zones(FREE_SPACE, np.full((10, 1, 2), (1500, 2500)), 500 * there, 1000 * there)
    areas_m2 = [np.pi * 500**2, np.pi * (1000**2 - 500**2), 4000**2 - np.pi * 1000**2]
    assert [zone.area for zone in zones] == pytest.approx(areas_m2, rel=0.005)
    assert zones.good.contains(shapely.Point(1500, 2500))


def test_a_uav_that_is_mostly_out_of_service_covers_nothing():
    there = (np.arange(10) >= 6)[:, None]
    zones = coverage.zones(FREE_SPACE, np.full((10, 1, 2), 1234.5), 500 * there, 1000 * there)
    assert [zone.area for zone in zones] == [0, 0, 4000**2]


def test_the_device_that_is_out_of_range_is_the_one_that_the_simulator_never_serves(site):
    assert site.report.in_range.tolist() == [1] * 7 + [0]
    assert (site.report.successes > 0).tolist() == [True] * 7 + [False]
