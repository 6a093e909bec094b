"""YAML files into validated records, with errors that name the file, the key and the fix."""

import difflib
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
)
from pydantic_core import ErrorDetails
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError

from muav_mec.errors import InputError

MAX_FILE_BYTES = 100_000  # Fifty times a whole scenario; the pure-Python parser is slow on more.
_TRUTH_VALUE = "is a truth value; give a number"


class Section(BaseModel):
    """A frozen mapping with no unknown keys and only finite numbers."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_truth_values(cls, value: Any, info: ValidationInfo) -> Any:
        # Pydantic would take true for 1.
        has_truth = any(isinstance(item, bool) for item in (value if isinstance(value, list) else [value]))
        if has_truth and _takes_numbers(cls.model_fields[str(info.field_name)].annotation):
            raise ValueError(_TRUTH_VALUE)
        return value


def _takes_numbers(annotation: Any) -> bool:
    return annotation in (int, float) or any(map(_takes_numbers, get_args(annotation)))


def check_format(version: Any, readable: Sequence[int], source: str = "") -> int:
    """Refuse a format that this release cannot read. `source` names the file and its kind."""
    for known in readable:
        if version in (known, str(known)):
            return known
    formats = " and ".join(map(str, readable))
    problem = f"this release reads format{'s' * (len(readable) > 1)} {formats}"
    if source:
        raise InputError(f"{source} format {version!r:.20}, but {problem}; upgrade muav_mec")
    raise InputError(f"{problem}, not {version!r:.20}; upgrade muav_mec")


def known_format(*readable: int) -> BeforeValidator:
    return BeforeValidator(lambda version: check_format(version, readable))


def _two_ends(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise ValueError("should be a range, written [low, high]")
    return value


def _ascending(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError(f"the range is backwards; write [{ends[1]:g}, {ends[0]:g}]")
    return ends


Positive = Annotated[float, Field(gt=0, le=1e9)]
NonNegative = Annotated[float, Field(ge=0, le=1e9)]
Hertz = Annotated[float, Field(ge=1, le=1e14)]
Metres = Annotated[float, Field(ge=-1e6, le=1e6)]
TWO_ENDS, ASCENDING = BeforeValidator(_two_ends), AfterValidator(_ascending)
Range = Annotated[tuple[Positive, Positive], TWO_ENDS, ASCENDING]
Format = Annotated[int, known_format(1)]


def parse_yaml(text: str | bytes, source: str) -> Any:
    """Parse one YAML 1.2 document; `source` names it in errors."""
    try:
        if isinstance(text, bytes):
            text = text.decode("utf-16" if text.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig")
        # Text pasted from a web page comes with no-break spaces.
        return YAML(typ="safe", pure=True).load(text.replace("\N{NO-BREAK SPACE}", " "))
    except MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        problem = str(error.problem).partition("\n")[0]
        if repeated := re.match(r'found duplicate key "(.*?)"', problem):
            problem = f"the key '{repeated[1]}' is given twice; keep one"
        elif "'\\t'" in problem:
            problem += "; indent with spaces"
        raise InputError(f"{source}: {line}{problem}") from None
    except Exception as error:  # Odd tags, keys and directives surface as many kinds of built-in error.
        cause = str(error).partition("\n")[0]
        raise InputError(f"{source}: not YAML text ({cause}); save it as UTF-8 YAML") from None


def read_limited(path: Path, most_bytes: int) -> bytes:
    try:
        with path.open("rb") as stream:
            data = stream.read(most_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if len(data) > most_bytes:
        raise InputError(f"{path}: larger than the limit of {most_bytes // 1000:,} kB")
    return data


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_limited(path, MAX_FILE_BYTES), str(path))


def put(data: dict[str, Any], dotted: str, value: Any, source: str) -> None:
    """Set a key such as "uavs.count" in plain data."""
    *parents, key = dotted.split(".")
    for parent in parents:
        if data.get(parent) is None:
            data[parent] = {}
        data = data[parent]
        if not isinstance(data, dict):
            raise InputError(f"{source}: {dotted}: '{parent}' has no keys under it")
    data[key] = value


def dotted_overrides(values: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """Overrides under dotted keys. A mapping for a whole section changes only the keys that it names."""
    for key, value in values:
        if "." not in key and isinstance(value, dict) and value:
            yield from ((f"{key}.{inner}", item) for inner, item in value.items())
        else:
            yield key, value


def peek(data: Any, dotted: str) -> Any:
    """The value under a dotted key in plain data, or None."""
    for key in dotted.split("."):
        data = data.get(key) if isinstance(data, dict) else None
    return data


def take(data: Any, dotted: str) -> Any:
    """Remove a dotted key from plain data; its value, or None."""
    parents, _, key = dotted.rpartition(".")
    section = peek(data, parents) if parents else data
    return section.pop(key, None) if isinstance(section, dict) else None


def validate[SectionT: Section](kind: type[SectionT], data: Any, source: str) -> SectionT:
    """Build a `kind` from plain data, or raise one `InputError` about the first error."""
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the spelling is the cause.
        first = min(error.errors(), key=lambda details: details["type"] == "missing")
        raise InputError(f"{source}: {_explain(kind, first)}") from None


def _explain(kind: type[Section], error: ErrorDetails) -> str:
    location, value = error["loc"], error["input"]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in location).lstrip(".")
    if error["type"] == "extra_forbidden":
        known = _keys_under(kind, location[:-1])
        close = difflib.get_close_matches(str(location[-1]).lower(), known, n=1)
        advice = f"did you mean '{close[0]}'?" if close else f"the keys here are {', '.join(known)}"
        return f"{key}: unknown key; {advice}"
    if value is None:
        problem = "has no value; give one, or remove the line" if key else "is empty"
    elif error["type"] == "model_type":
        problem = "should hold 'key: value' lines"
    elif error["type"] in ("int_parsing", "float_parsing") and value.lower() in ("yes", "no", "on", "off"):
        problem = _TRUTH_VALUE
    elif error["type"] == "missing":
        problem = "is missing; add it"
    else:
        problem = error["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if error["type"] != "value_error" and not isinstance(value, dict | list):
            problem += f", not {value!r:.40}"
    return f"{key}: {problem}" if key else problem


def _keys_under(kind: Any, location: tuple[int | str, ...]) -> list[str]:
    for part in location:
        kind = kind.model_fields[part].annotation if isinstance(part, str) else get_args(kind)[0]
        if type(None) in get_args(kind):
            kind = get_args(kind)[0]
    return list(kind.model_fields)
