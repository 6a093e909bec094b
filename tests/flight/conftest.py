import pytest


@pytest.fixture(params=["ardupilot", "px4"])
def kind(request):
    return request.param


@pytest.fixture
def bench(tmp_path):
    """bench(*kinds or vehicles, **fleet keys), on pads 5 m apart in the middle of the field."""
    from vehicle import Bench, Vehicle

    benches = []

    def bench(*members, **keys):
        west_m = 150 - 2.5 * (len(members) - 1)
        vehicles = [
            Vehicle(member, uav, pad_m=(west_m + 5 * uav, 150, 0)) if isinstance(member, str) else member
            for uav, member in enumerate(members)
        ]
        benches.append(Bench(tmp_path, vehicles, **keys))
        return benches[-1]

    yield bench
    for each in benches:
        each.close()
