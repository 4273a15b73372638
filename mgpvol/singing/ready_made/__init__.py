"""Singers that come with the package. Each has a card beside it, with its credit and licence."""

from pathlib import Path

from mgpvol.backbone.files import PathLike

NAMES = ("nit", "pjs")
FOLDER = Path(__file__).parent


def found(path: PathLike) -> PathLike:
    """The file that a user means: their own if there is one, or else the ready-made singer of that name."""
    return FOLDER / f"{path}.mgpvol" if str(path) in NAMES and not Path(path).is_file() else path
