"""Each transition of who steers."""

import pytest

from muav_mec.flight.authority import Authority, Control, Heartbeat
from muav_mec.flight.dialects import DIALECTS

PILOTS, OURS, OTHER, LAND = (5, 0), (4, 0), (2, 0), (9, 0)
ARDUPILOT = DIALECTS["ardupilot"]


def flying(mode, failsafe=False):
    return Heartbeat(mode, armed=True, failsafe=failsafe, on_ground=False)


@pytest.mark.parametrize(
    ("before", "beat", "now_s", "after"),
    [
        pytest.param("starting", Heartbeat(PILOTS), 0, "waiting", id="a node starts on the ground"),
        pytest.param("starting", flying(OURS), 0, "waiting", id="or finds the vehicle as it left it"),
        pytest.param("starting", flying(PILOTS), 0, "yielded", id="or finds it with a pilot"),
        pytest.param("starting", flying(OURS, True), 0, "yielded", id="or in a failsafe"),
        pytest.param("waiting", flying(OURS), 9, "waiting", id="our mode alone hands nothing over"),
        pytest.param("waiting", flying(PILOTS, True), 9, "yielded", id="a failsafe needs no hand-over"),
        pytest.param("checking", flying(OTHER), 1, "yielded", id="a pilot may interrupt the test"),
        pytest.param("leading_in", flying(PILOTS), 1, "leading_in", id="setpoints stream for over a second"),
        pytest.param("leading_in", flying(PILOTS), 1.3, "engaging", id="then the mode is asked for"),
        pytest.param("leading_in", flying(PILOTS, True), 1.3, "yielded", id="but not during a failsafe"),
        pytest.param("leading_in", flying(OURS), 0.1, "engaged", id="a vehicle in our mode needs no asking"),
        pytest.param("leading_in", flying(OTHER), 1, "yielded", id="a pilot may interrupt the lead-in"),
        pytest.param("engaging", flying(OURS), 2, "engaged", id="the mode is granted"),
        pytest.param("engaging", flying(PILOTS), 5, "waiting", id="the mode is refused"),
        pytest.param("engaging", flying(OTHER), 2, "yielded", id="a pilot may interrupt the asking"),
        pytest.param("engaged", flying(PILOTS), 9, "yielded", id="a pilot takes over"),
        pytest.param("engaged", flying(LAND, True), 9, "yielded", id="a failsafe's landing is not ours"),
        pytest.param("releasing", flying(LAND), 1, "landing", id="our landing begins"),
        pytest.param("releasing", flying(OURS), 5, "engaged", id="our landing is refused"),
        pytest.param("releasing", flying(PILOTS), 1, "yielded", id="a pilot comes before it"),
        pytest.param("landing", flying(OURS), 9, "yielded", id="a pilot interrupts it"),
        pytest.param("yielded", flying(OURS), 9, "yielded", id="and keeps the vehicle"),
    ],
)
def test_what_the_vehicles_state_leads_to(before, beat, now_s, after):
    assert Authority(Control(before), 0, PILOTS).seeing(beat, ARDUPILOT, now_s).control == after


def test_a_pilot_who_takes_a_vehicle_that_a_dead_node_left_hovering_keeps_it():
    authority = Authority().seeing(flying(OURS), ARDUPILOT, 0)

    assert authority.seeing(flying(PILOTS), ARDUPILOT, 1).control == "yielded"


@pytest.mark.parametrize("before", set(Control) - {Control.ARMING})
def test_disarming_ends_the_flight(before):
    assert Authority(before).seeing(Heartbeat(OURS), ARDUPILOT, 0).control == "waiting"


def test_a_hand_back_that_fails_leaves_the_vehicle_with_its_pilot():
    authority = Authority(Control.YIELDED, 0, PILOTS).begin(False, 0).to(Control.ENGAGING, 0)

    assert authority.seeing(flying(PILOTS), ARDUPILOT, 5).control == "yielded"


@pytest.mark.parametrize(
    ("before", "from_ground", "after"),
    [
        ("checking", False, "waiting"),
        ("leading_in", False, "waiting"),
        ("engaging", False, "engaging"),
        ("engaging", True, "waiting"),
        ("arming", True, "waiting"),
        ("lifting", True, "lifting"),
        ("yielded", False, "yielded"),
    ],
)
def test_what_a_hold_calls_off(before, from_ground, after):
    assert Authority(Control(before), from_ground=from_ground).called_off(0, "").control == after
