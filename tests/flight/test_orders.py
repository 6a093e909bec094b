"""What each of the operator's orders does to a vehicle, and what it reports."""

import pytest

pytest.importorskip("pymavlink")

from vehicle import Vehicle, fleet_of

from muav_mec.flight.orders import Word

ARM, SET_MODE = 400, 176
ALOFT = (150, 150, 30)


def told(stage, word):
    return stage.order(word, [0])[0]


def test_steer_ends_only_once_the_mode_is_confirmed_even_if_the_first_request_is_lost(bench, kind):
    stage = bench(kind)
    vehicle = stage.crafts[0]
    vehicle.ignores = lambda message: [message] == vehicle.commands(SET_MODE)

    stage.hand_over(ALOFT)

    assert (vehicle.mode, len(vehicle.commands(SET_MODE))) == ("steered", 2)


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (lambda vehicle: vehicle.arm(False), "not flying"),
        (lambda vehicle: setattr(vehicle, "has_fix", False), "no valid position"),
        (lambda vehicle: vehicle.lift(5, 150, 30), "outside the fence"),
        (lambda vehicle: vehicle.lift(105, 100, 30), "uav_1 is 5 m away"),
        (lambda vehicle: setattr(vehicle, "datum_error_m", 14), "pad measures +14.0 m"),
        (lambda vehicle: vehicle.set_parameter("GUID_TIMEOUT", 3), "GUID_TIMEOUT is 3"),
        (lambda vehicle: vehicle.charge(0.2), "the battery is at 20%"),
        (lambda vehicle: vehicle.switch("land"), "is in LAND"),
        (lambda vehicle: vehicle.fail_battery(), "a failsafe has the vehicle"),
    ],
)
def test_a_vehicle_that_is_not_ready_is_not_taken_over(bench, fault, words):
    stage = bench("ardupilot", "px4")
    stage.crafts[0].lift(*ALOFT)
    stage.crafts[1].lift(100, 100, 30)
    fault(stage.crafts[0])
    stage.wait(1)

    reply = told(stage, Word.STEER)

    assert not reply.success
    assert words in reply.text
    assert stage.crafts[0].setpoints == stage.crafts[0].commands(SET_MODE) == []


def test_a_pilot_keeps_the_vehicle_until_it_is_handed_back_by_name(bench, kind):
    stage = bench(kind).hand_over(ALOFT)
    vehicle = stage.crafts[0]
    vehicle.take_sticks()
    stage.wait(0.3)
    sent = len(vehicle.setpoints)

    for word in (Word.STEER, Word.HOME, Word.LAND):
        assert "give resume --id 0" in told(stage, word).text
    stage.wait(2)

    assert (vehicle.mode, len(vehicle.setpoints)) == ("pilot", sent)
    assert told(stage, Word.RESUME).text.startswith("holding")
    assert told(stage, Word.STEER).success


def test_a_pilot_is_overruled_only_within_a_heartbeat_of_our_request(bench):
    """PX4 streams one heartbeat a second, and refuses to stream more."""
    ticks, overruled = range(0, 60, 5), []
    for tick in ticks:
        stage = bench("px4")
        vehicle = stage.crafts[0]
        vehicle.lift(*ALOFT)
        stage.wait(0.5)
        stage.tell(Word.STEER)
        stage.wait(0.04 * tick + 0.01)
        vehicle.switch("hold")
        stage.wait(2)
        overruled += [tick] * (vehicle.mode != "hold")

    assert len(overruled) <= 1


def test_a_failsafe_that_first_holds_is_not_taken_for_a_loss_of_setpoints(bench):
    stage = bench("px4").hand_over(ALOFT)
    vehicle = stage.crafts[0]
    vehicle.switch("hold")
    vehicle.failsafe = True
    stage.wait(0.3)

    assert "a failsafe has the vehicle" in told(stage, Word.RESUME).text
    assert vehicle.mode == "hold"


def test_a_hold_while_the_mode_is_asked_for_ends_in_a_hold(bench, kind):
    stage = bench(kind)
    vehicle = stage.crafts[0]
    vehicle.lift(*ALOFT)
    stage.wait(0.5)
    stage.tell(Word.STEER)
    stage.wait_for("the request", lambda: stage.controller().control == "engaging")

    assert told(stage, Word.HOLD).success
    stage.wait(3)

    assert (vehicle.mode, stage.controller().control) == ("steered", "holding")
    assert vehicle.position_m == pytest.approx(ALOFT, abs=0.1)


def test_hold_ends_once_the_vehicle_is_still_and_it_does_not_fly_back(bench, kind):
    stage = bench(kind).hand_over((50, 150, 30))
    vehicle, stage.wishes[0] = stage.crafts[0], (10, 0, 0)
    stage.wait(5)

    assert told(stage, Word.HOLD).success
    assert vehicle.speed_mps < 0.5
    stage.wait(4)
    assert vehicle.position_m[0] > max(position_m[0] for position_m in vehicle.track_m[-200:]) - 0.5


def test_a_stop_outlasts_a_restart_and_a_low_battery_until_it_is_released(bench):
    stage = bench("ardupilot", tick_s=0.12).hand_over((100, 150, 30))
    vehicle = stage.crafts[0]
    assert told(stage, Word.STOP).success
    vehicle.charge(0.2)
    stage.wait(5)
    assert vehicle.speed_mps < 0.1

    stage.restart_node(0)

    for word in (Word.STEER, Word.RESUME, Word.HOME, Word.TAKEOFF):
        assert "give release" in told(stage, word).text
    assert told(stage, Word.RELEASE).success
    assert told(stage, Word.HOME).text == "on the ground and disarmed"
    assert vehicle.position_m == pytest.approx([150, 150, 0], abs=1)


def test_land_comes_down_where_the_vehicle_is_and_the_lower_goes_first(bench):
    stage = bench("px4", "ardupilot", tick_s=0.12)
    stage.wishes = {0: (0, 0, 0), 1: (0, 0, 0)}
    stage.hand_over((100, 100, 42), (104, 100, 24))

    assert all(reply.success for reply in stage.order(Word.LAND, [0, 1]).values())

    assert [craft.position_m.tolist() for craft in stage.crafts] == [
        pytest.approx([100, 100, 0], abs=2), pytest.approx([104, 100, 0], abs=2)
    ]  # fmt: skip
    assert stage.least.between_any_m > 10


def test_a_takeoff_that_the_autopilot_refuses_reports_its_reason(bench):
    stage = bench("ardupilot")
    stage.crafts[0].arming_fault = "Compass not calibrated"

    assert told(stage, Word.TAKEOFF)[:2] == (False, "the autopilot did not arm: Arm: Compass not calibrated")


def test_a_takeoff_that_waits_its_turn_lapses_when_the_operator_is_gone(bench):
    stage = bench("ardupilot", "ardupilot", tick_s=0.12)

    stage.order(Word.TAKEOFF, [0, 1], until=lambda: stage.crafts[0].armed)
    stage.wait(25)

    assert stage.crafts[0].position_m[2] > 20
    assert not stage.crafts[1].commands(ARM)


def test_a_stop_while_arming_leaves_the_vehicle_disarmed(bench, kind):
    stage = bench(kind)
    stage.tell(Word.TAKEOFF)
    stage.wait_for("the command to arm", lambda: stage.crafts[0].commands(ARM))

    stage.tell(Word.STOP)
    stage.wait(3)

    assert not stage.crafts[0].armed


def test_the_time_with_a_pilot_does_not_count_towards_being_stuck(bench):
    stage = bench("ardupilot")
    vehicle = stage.crafts[0]
    vehicle.ignores = lambda message: message.get_type() == "SET_POSITION_TARGET_LOCAL_NED"
    stage.hand_over((150, 150, 10)).wait(1)
    vehicle.take_sticks()  # While it is told to climb, and does not.
    stage.wait(6)

    assert told(stage, Word.RESUME).success

    assert "ground contact" not in stage.status(0)


def test_an_order_is_carried_out_once_and_never_after_a_later_one(bench):
    stage = bench("ardupilot").hand_over(ALOFT)

    def tell(word, number, is_repeat=False):
        return stage.nodes[0].tell(word, number, is_repeat, stage.now_s)

    assert tell(Word.STEER, 100).success
    tell(Word.HOLD, 300)
    tell(Word.STEER, 100, is_repeat=True)
    assert tell(Word.STEER, 200).text == "a later hold came first"
    assert stage.controller().control == "holding"
    stage.restart_node(0)
    assert tell(Word.STEER, 100, is_repeat=True).text == "the node has started again meanwhile"


def test_a_half_used_pack_that_shows_as_full_turns_home_in_time_even_after_a_restart(bench):
    vehicle = Vehicle("ardupilot")
    vehicle.charge_share = vehicle.charge_at_boot = 0.5
    stage = bench(vehicle).hand_over((100, 150, 30))
    stage.restart_node(0)
    stage.demand(Word.STEER, [0])

    vehicle.charge(0.25)  # The gauge says 75%.
    stage.wait(1)

    assert stage.controller().control == "returning"


@pytest.mark.parametrize(("uavs", "words"), [(2, ["--id", 0]), (1, [])])
def test_a_clear_that_would_reach_no_peer_is_refused(cli, write_yaml, uavs, words):
    fleet = write_yaml("fleet.yaml", fleet_of(*[None] * uavs))

    status, out, err = cli(
        "operate", "clear", 0, "--fleet", fleet, "--open", "--discovery", "localhost", *words
    )

    assert (status, out) == (2, "")
    assert "goes to the peers of UAV 0" in err
