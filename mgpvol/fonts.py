"""Users' own text in a figure: lyrics and names in any script."""

from typing import Any

from anyascii import anyascii
from matplotlib import font_manager

# matplotlib's own font comes first, and then those for East Asian scripts that come with Linux, macOS and Windows.
_FONTS = (
    *("DejaVu Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Hiragino Sans", "PingFang SC", "Apple SD Gothic Neo"),
    *("Yu Gothic", "Microsoft YaHei", "Malgun Gothic"),
)


class Fonts:
    """The installed fonts for users' text, and the `style` that sets a text in them and never as a formula."""

    def __init__(self) -> None:
        installed = set(font_manager.get_font_names())
        families = [family for family in _FONTS if family in installed]
        fonts = [font_manager.get_font(font_manager.findfont(family)) for family in families]
        self._letters = {chr(code) for font in fonts for code in font.get_charmap()}
        self.style: dict[str, Any] = {"family": families, "parse_math": False}

    def legible(self, text: str) -> str:
        """The text as it is if the fonts have its letters, and else in Latin ones."""
        return text if self._letters.issuperset(text) else anyascii(text)
