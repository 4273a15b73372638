"""One cell: a number as people write it, or text that a spreadsheet must not evaluate."""

import math
import re
import unicodedata

_MISSING = frozenset(["", "-", "na", "n/a", "#n/a", "nan", "null", "none", "--undefined--"])
# What a spreadsheet would take for a formula, a number or a date, and what reading would trim or skip.
_NEEDS_APOSTROPHE = re.compile(
    r"""'*+(                        # Text that starts with apostrophes of its own needs one more.
        [=@] | [+-].                # A formula.
        | [.(]?\d[\d.,/:%e\ )-]*$   # A number, a date or a time.
        | (true|false)$
        | [\#`]                     # A remark.
        | \s | .*\s$                # Spaces around it.
    )""",
    re.I | re.S | re.X,
)


def number_or_missing(cell: str, unit: str) -> float:
    return math.nan if cell.strip().lower() in _MISSING else parse_number(cell, unit)


def parse_number(cell: str, unit: str) -> float:
    """A number with either decimal mark, thousands marks, a typographic minus, or its column's `unit` after it."""
    text = unicodedata.normalize("NFKC", re.sub("[\xa0\u202f]", "", cell))
    text = text.strip().lower().replace("−", "-").removesuffix(unit)
    if "," in text and "." in text:
        thousands_mark = min(",.", key=text.index)
        text = text.replace(thousands_mark, "")
    return float(text.replace(",", "."))


def guarded(text: str) -> str:
    """The text as a cell, with an apostrophe before it if a spreadsheet would evaluate it."""
    text = re.sub("\r\n?", "\n", text)  # The writer would leave a lone \r unquoted.
    return "'" + text if _NEEDS_APOSTROPHE.match(text) else text


def unguarded(cell: str) -> str:
    """The inverse of `guarded`. Any other cell loses the spaces around it."""
    return cell[1:] if cell.startswith("'") and _NEEDS_APOSTROPHE.match(cell[1:]) else cell.strip()
