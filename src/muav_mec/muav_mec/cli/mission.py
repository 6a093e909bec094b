"""The option and the warnings of the commands that play a mission."""

import argparse
import sys
from typing import TYPE_CHECKING

from muav_mec.config.limits import MAX_HOURS

if TYPE_CHECKING:
    from muav_mec.config.scenario import Scenario
    from muav_mec.study.mission import Needs


def _hours(text: str) -> float:
    try:
        if 0 < float(text) <= MAX_HOURS:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"give hours above 0 and up to {MAX_HOURS}, such as 1.5, not {text!r}")


def add_hours_option(parser: argparse.ArgumentParser, purpose: str) -> None:
    parser.add_argument(
        "--hours", type=_hours, metavar="H", help=f"{purpose}, in which UAVs land for fresh batteries"
    )


def warn_of_batteries(needs: "Needs", scenario: "Scenario", lead: str = "") -> None:
    if needs.first_device_out_s is not None:
        print(
            f"warning: {lead}the batteries of {needs.devices_out} of {scenario.devices.count} devices run "
            f"out, the first after {needs.first_device_out_s / 60:,.1f} min, and their later tasks fail; "
            "give the real ones in devices.battery_j, or in a site's column battery_j",
            file=sys.stderr,
        )
    if needs.uavs_lost:
        print(
            f"warning: {lead}the batteries of {needs.uavs_lost} of {scenario.uavs.count} UAVs run out in the "
            "air; raise uavs.battery_j or safety.battery_reserve",
            file=sys.stderr,
        )
