"""The constants of a rotary wing's power. The formula is in `model/energy.py`."""

from pydantic import Field

from muav_mec.config.schema import Section


class Airframe(Section):
    """The paper gives no values. These make hover cost 168.49 W."""

    blade_power_w: float = Field(79.86, ge=0, le=1e6, description="Blade profile power in hover")
    induced_power_w: float = Field(88.63, ge=0, le=1e6, description="Induced power in hover")
    tip_speed_mps: float = Field(120.0, ge=1, le=1000, description="Of the rotor blades")
    induced_speed_mps: float = Field(4.03, ge=0.1, le=100, description="Mean induced velocity in hover")
    drag_ratio: float = Field(0.6, ge=0, le=100, description="Of the fuselage")
    air_density_kg_m3: float = Field(1.225, gt=0, le=100, description="1.225 at sea level")
    rotor_solidity: float = Field(0.05, gt=0, le=1, description="Blade area over disc area")
    rotor_disc_m2: float = Field(0.503, gt=0, le=1000, description="Area swept by the rotors")

    @property
    def drag_kg_per_m(self) -> float:
        return 0.5 * self.drag_ratio * self.air_density_kg_m3 * self.rotor_solidity * self.rotor_disc_m2
