"""A folder of several singers, as it was read."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mgpvol.alignment import hearing, summary
from mgpvol.alignment.takes import Take


@dataclass(frozen=True, eq=False)
class Corpus:
    """The takes of each of the `singers`, and the `warnings` that reading them gave."""

    singers: dict[str, list[Take]]
    warnings: list[str]


@contextmanager
def kept_warnings() -> Iterator[list[str]]:
    """A list that gathers the warnings about takes. They are logged as well."""
    warnings = []

    def keep(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            warnings.append(record.getMessage())
        return True

    # A filter and not a handler, which would silence the warnings of a program that has set up no logging.
    for log in (hearing.log, summary.log):
        log.addFilter(keep)
    try:
        yield warnings
    finally:
        for log in (hearing.log, summary.log):
            log.removeFilter(keep)
