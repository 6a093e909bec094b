"""What a study's files call things. They are passed around, so they hold no folders of this machine."""

import re
from collections.abc import Sequence
from itertools import count

_ABSOLUTE = re.compile(r"""(?<![\w./])/[^,{}\[\]'"]+""")
_UNITS = {
    "per_j": "1/J", "per_w": "1/W", "dbm_per_hz": "dBm/Hz", "mps2": "m/s²", "mps": "m/s",
    "hz": "Hz", "db": "dB", "s": "s", "m": "m", "w": "W", "j": "J",
}  # fmt: skip
_WORDS = {"uav": "UAV", "uavs": "UAV", "cpu": "CPU", "devices": "device", "tasks": "task"}
_UNSAID = {"settings", "radio", "control"}
_TITLES = {
    "uavs.count": "Number of UAVs",
    "devices.count": "Number of devices",
    "tasks.bits": "Task size (bits)",
    "radio.uplink_hz": "Uplink bandwidth (Hz)",
    "radio.backhaul_hz": "Backhaul bandwidth (Hz)",
    "settings.objective.device_energy_per_j": "Weight of device energy (1/J)",
    "settings.objective.uav_power_per_w": "Weight of UAV power (1/W)",
}


def key_title(key: str) -> str:
    """From tasks.deadline_s to "Task deadline (s)"."""
    if key in _TITLES:
        return _TITLES[key]
    unit = next((unit for unit in _UNITS if key.endswith(f"_{unit}")), None)
    words = re.split(r"[._]", key.removesuffix(f"_{unit}"))
    title = " ".join(_WORDS.get(word, word) for word in words if word not in _UNSAID)
    return title[:1].upper() + title[1:] + (f" ({_UNITS[unit]})" if unit else "")


def in_a_sentence(title: str) -> str:
    return title[:1].lower() + title[1:] if title[1:2].islower() else title


def short_names(texts: Sequence[str]) -> dict[str, str]:
    """Each absolute path in them keeps as few of its last parts as still tell the texts apart."""

    def shortened(text: str, parts: int) -> str:
        return _ABSOLUTE.sub(lambda path: "/".join(path[0].split("/")[-parts:]), text)

    tries = ({text: shortened(text, parts) for text in texts} for parts in count(1))
    return next(names for names in tries if len(set(names.values())) == len(names))


def without_folders(traceback: str) -> str:
    text = re.sub(r"""(["'])/[^"'\n]*/""", r"\1", traceback)  # In quotes, a path may hold spaces.
    return re.sub(r"(?<![\w./<])/[^\s,]+/", "", text)
