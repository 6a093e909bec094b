"""Where the shipped scenarios, models and launch files are."""

from pathlib import Path

# In a checkout `share` holds links to the folders at the root; pip and colcon install what they point to.
_SHARE_DIR = Path(__file__).parent / "share"
CONFIG_DIR = (_SHARE_DIR / "config").resolve()
MODELS_DIR = (_SHARE_DIR / "models").resolve()
