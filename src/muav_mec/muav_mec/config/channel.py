"""The keys that choose a model of the mean gain. The formulas are in `model/path_loss.py`."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field, SerializerFunctionWrapHandler, field_validator, model_serializer, model_validator

from muav_mec.config.schema import Section

MODELS = ("altitude_exponent", "al_hourani", "table")
_FITTED_CARRIER_HZ = 2e9  # The frequency of the excess losses below.
# A table's rows are even in log(altitude), from 1 m to 4.7 km, and its columns in asinh(ground distance /
# altitude), from 0 to 13,000 altitudes. A power law is then all but linear along both.
ALTITUDES, ALTITUDE_STEP = 48, 0.18
OFFSETS, OFFSET_STEP = 128, 0.08
MOST_LOSS_DB = 300.0  # Its gain is still a float32.

_Loss = Annotated[float, Field(ge=0, le=MOST_LOSS_DB)]


class Environment(NamedTuple):
    a: float  # With b, shapes the chance of a line of sight over the elevation in degrees.
    b: float
    clear_db: float  # Mean loss beyond free space, with a line of sight and without.
    blocked_db: float


# Al-Hourani, Kandeepan and Lardner, "Optimal LAP Altitude for Maximum Coverage", IEEE WCL 3(6), 2014.
ENVIRONMENTS = {
    "suburban": Environment(4.88, 0.43, 0.1, 21),
    "urban": Environment(9.61, 0.16, 1.0, 20),
    "dense_urban": Environment(12.08, 0.11, 1.6, 23),
    "high_rise": Environment(27.23, 0.08, 2.3, 34),
}


class PathLoss(Section):
    model: str = Field("altitude_exponent", description="altitude_exponent, al_hourani or FILE.py:NAME")
    gain_at_1m_db: float = Field(-40.0, ge=-150, le=0, description="For altitude_exponent")
    p1: float = Field(
        2.5, gt=0, le=10, description="For altitude_exponent: max(p1 - p2 * 10 log10(altitude), 2)"
    )
    p2: float = Field(0.05, ge=0, le=1, description="For altitude_exponent")
    environment: Literal["suburban", "urban", "dense_urban", "high_rise"] | None = Field(
        None, description=f"For al_hourani: {', '.join(ENVIRONMENTS)}"
    )
    carrier_hz: float = Field(_FITTED_CARRIER_HZ, ge=1e7, le=1e12, description="For al_hourani")
    # Loading turns FILE.py:NAME into model: table, with these two.
    table_of: str | None = Field(None, max_length=300, description="The function that gave the table")
    table_db: tuple[_Loss, ...] | None = Field(
        None, description="To change it, give FILE.py:NAME as the model again"
    )

    @model_serializer(mode="wrap")
    def _without_an_unused_table(self, dump: SerializerFunctionWrapHandler) -> Any:
        return {
            key: value for key, value in dump(self).items() if self.model == "table" or "table" not in key
        }

    @field_validator("model", "environment", mode="before")
    @classmethod
    def _spelt_freely(cls, name: Any) -> Any:
        return name.lower().replace("-", "_").replace(" ", "_") if isinstance(name, str) else name

    @model_validator(mode="after")
    def _keys_suit_model(self) -> Self:
        if ".py:" in self.model:
            raise ValueError(
                "model: FILE.py:NAME is run on loading; give it in a scenario file or with --set"
            )
        if self.model not in MODELS:
            raise ValueError(
                f"no model {self.model!r:.40}; give one of {', '.join(MODELS[:-1])}, FILE.py:NAME"
            )
        if self.model == "table" and len(self.table_db or ()) != ALTITUDES * OFFSETS:
            raise ValueError("model: table needs the whole of 'table_db'; for your own give FILE.py:NAME")
        if self.model == "al_hourani" and self.environment is None:
            raise ValueError(f"model: al_hourani needs 'environment', one of {', '.join(ENVIRONMENTS)}")
        if self.model == "altitude_exponent" and (self.environment or self.carrier_hz != _FITTED_CARRIER_HZ):
            raise ValueError("'environment' and 'carrier_hz' need model: al_hourani")
        return self
