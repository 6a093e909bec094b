import pytest

from muav_mec.cli.common import with_interval


@pytest.mark.parametrize(
    ("value", "interval", "text"),
    [
        (0.000775, 0.001521, "0.0008 +/- 0.0015"),
        (0.000081, 0.000022, "0.000081 +/- 0.000022"),
        (4933.14, 17.81, "4933.1 +/- 17.8"),
        (0.71, None, "0.7100"),
    ],
)
def test_a_mean_gets_no_more_decimals_than_its_interval_needs(value, interval, text):
    assert with_interval({"mean": value, "mean_ci95": interval}, "mean") == text
