"""Where the shipped scenarios, models and launch files are."""

from pathlib import Path

# In a checkout `share` holds links to the folders at the root; pip and colcon install what they point to.
_SHARE_DIR = Path(__file__).parent / "share"
CONFIG_DIR = (_SHARE_DIR / "config").resolve()
MODELS_DIR = (_SHARE_DIR / "models").resolve()


def shipped_models() -> list[str]:
    return sorted(path.stem for path in MODELS_DIR.glob("*.onnx"))


def default_policy(scenario_name: str) -> str:
    """The model that ships for a built-in scenario; for any other, the one trained on many scenarios."""
    return scenario_name if scenario_name in shipped_models() else "general"
