"""Counts and lists, as the messages about takes give them."""

from collections.abc import Sequence

MOST_LISTED = 5  # A folder of hundreds of files must still give a summary that can be read.


def count(number: int, noun: str) -> str:
    """Such as `1 note` and `2 notes`."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def listed(names: Sequence[str]) -> str:
    """Such as `a, b and c`, with no more than the first few of a long list."""
    if len(names) > MOST_LISTED + 1:
        names = [*names[:MOST_LISTED], f"{len(names) - MOST_LISTED} more"]
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else names[0]
