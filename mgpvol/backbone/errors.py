"""The one exception that stands for a user's mistake."""

import math


class InputError(ValueError):
    """Input that cannot be used. The message is one line: the file, the cause and the remedy."""


def check_positive(**values: float | None) -> None:
    """Refuse, by its name, any value that is given and is not a finite number above 0."""
    for name, value in values.items():
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{name}={value!r}: give a number above 0")
