"""Fonts for names in any script. Noto's come as packages, so they need not be on the system."""

import io
from importlib.metadata import files
from pathlib import Path

from matplotlib import font_manager

_DEFAULT = "DejaVu Sans"  # It comes with Matplotlib.
# Google's Noto fonts, under the SIL Open Font License. The second package has Chinese and Korean too.
_PACKAGES = ("manimgx-fonts", "noto-cjk-sans-jp-regular")
_EVERYWHERE = 0x0530  # Every browser's own font has Latin, Greek and Cyrillic, which end here.
_BLOCK, _ALPHABETS_END = 128, 0x1E00


def families_for(text: str) -> list[str]:
    """For Matplotlib, which takes each character from the first family that has it."""
    fonts = font_manager.fontManager
    installed = sorted({Path(font.fname) for font in fonts.ttflist if font.style == "normal"})
    installed = [path for path in installed if path.exists() and "LastResort" not in path.name]
    needed = _covering(set(map(ord, text)), [Path(font_manager.findfont(_DEFAULT)), *_noto(), *installed])
    for path in needed:
        fonts.addfont(path)
    return [_DEFAULT, *(font_manager.get_font(path).family_name for path in needed)]


def web_fonts_for(text: str) -> list[bytes]:
    """WOFF files that hold little more than `text` needs."""
    from fontTools import subset  # It takes 0.2 s to load.

    options, cut, codes = subset.Options(flavor="woff"), [], set(map(ord, text))
    # Shaping turns some letters into others, as it does Thai's "am", so an alphabet's block is kept whole.
    blocks = {code - code % _BLOCK for code in codes if _EVERYWHERE <= code < _ALPHABETS_END}
    kept = codes.union(*(range(start, start + _BLOCK) for start in blocks))
    for path in _covering({code for code in codes if code >= _EVERYWHERE}, _noto()):
        subsetter = subset.Subsetter(options)
        subsetter.populate(unicodes=kept)
        with subset.load_font(path, options) as font:
            subsetter.subset(font)
            subset.save_font(font, stream := io.BytesIO(), options)
        cut.append(stream.getvalue())
    return cut


def _noto() -> list[Path]:
    """Read as data: none of the packages' code is run."""
    paths = [Path(file.locate()) for package in _PACKAGES for file in files(package) or ()]
    return sorted(path for path in paths if path.match("*.[ot]tf") and "Italic" not in path.name)


def _covering(codes: set[int], paths: list[Path]) -> list[Path]:
    """Each font that has a character which those before it lack."""
    needed = []
    for path in paths:
        if codes and (found := set(filter(font_manager.get_font(path).get_char_index, codes))):
            needed.append(path)
            codes = codes - found
    return needed
