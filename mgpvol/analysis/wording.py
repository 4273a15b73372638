"""A comparison in words and plain tables."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, zip_longest
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np

from mgpvol.alignment.wording import count, listed
from mgpvol.analysis.attribution import Attribution
from mgpvol.analysis.estimates import Estimate
from mgpvol.analysis.figures import SCORE, Figure
from mgpvol.analysis.identification import STRANGER
from mgpvol.analysis.profile import Profile

if TYPE_CHECKING:
    from mgpvol.analysis.comparison import Comparison

SIDE_BY_SIDE = 3  # Singers in one table. More would not fit a terminal, and would have too many pairs to list.
WIDTH = 110
NOBODY = "none of these"


def comparison_text(comparison: Comparison) -> str:
    """The figures, their differences, what limits them, and the singer of each take."""
    profiles = list(comparison.profiles.items())
    groups = [dict(profiles[first : first + SIDE_BY_SIDE]) for first in range(0, len(profiles), SIDE_BY_SIDE)]
    parts = [_aligned(list(_figure_rows(comparison.figures, group))) for group in groups]
    parts += [_sentences(difference_sentences(comparison)), _sentences(limits(comparison))]
    if comparison.takes:
        parts += _take_tables(comparison.takes, comparison.profiles)
    return "\n\n".join(filter(None, parts))


def with_interval(figure: Figure, estimate: Estimate | None) -> str:
    """Such as `5.6 (5.2 to 6.0)`."""
    if estimate is None:
        return "-"
    value, low, high = map(figure.written, (estimate.value, estimate.low, estimate.high))
    return value if np.isnan(estimate.low) else f"{value} ({low} to {high})"


def difference_sentences(comparison: Comparison) -> list[str]:
    """A heading and then the significant differences, where there are few enough singers to list them."""
    if len(comparison.profiles) > SIDE_BY_SIDE:
        return ["There are too many pairs of singers to list their differences; mgpvol compare --json gives them all."]
    tested = [difference for difference in comparison.differences if not np.isnan(difference.estimate.low)]
    sentences = []
    for figure, first, second, estimate in tested:
        if estimate.high < 0:
            first, second, estimate = second, first, estimate.negated()
        if estimate.excludes_zero:
            size = with_interval(figure, estimate)
            sentences.append(f"{figure.label}: {first} is {size} {figure.unit} above {second}.")
    heading = f"{len(sentences)} of {count(len(tested), 'difference')} stand out, where chance would give one in ten."
    return [heading, *sentences] if tested else []


def limits(comparison: Comparison) -> list[str]:
    """The remarks, and why some singers have figures that others lack."""
    scored = {any(figure.side == SCORE for figure in profile.figures) for profile in comparison.profiles.values()}
    unscored = "Figures against the score need scores. The others come from the sound alone, with or without them."
    return [*comparison.remarks, unscored] if False in scored else comparison.remarks


def _figure_rows(figures: Sequence[Figure], profiles: Mapping[str, Profile]) -> Iterator[list[str]]:
    yield ["With 90% intervals over songs", *profiles]
    yield ["Songs", *(str(profile.habits.songs) for profile in profiles.values())]
    shown = [figure for figure in figures if any(figure in profile.figures for profile in profiles.values())]
    for side, own in groupby(shown, lambda figure: figure.side):
        yield [side]
        for figure in own:
            cells = (with_interval(figure, profile.figures.get(figure)) for profile in profiles.values())
            yield [f"  {figure.label} ({figure.unit})", *cells]


def _take_tables(takes: Mapping[str, Attribution], singers: Mapping[str, Profile]) -> Iterator[str]:
    """The answers stand beside the measure that gave them."""
    by_manner = {name: take for name, take in takes.items() if take.distance}
    if len(by_manner) < len(takes):
        yield fill(
            f'The likeliest singer is named, and never "{NOBODY}", where a take is very short or a singer has not '
            "been fitted with pitch on 10 s or more.",
            WIDTH,
        )
    if by_manner and (unsure := [name for name, profile in singers.items() if profile.habits.songs == 1]):
        yield fill(f'{listed(unsure)}: It takes two songs to tell a take that is "{NOBODY}".', WIDTH)
    densities = [
        [name, *(f"{density:.3f}" for density in take.log_density.values()), "" if take.distance else str(take.singer)]
        for name, take in takes.items()
        if take.log_density
    ]
    if densities:
        yield _aligned([["Log density per frame", *singers, "" if by_manner == takes else "Sung by"], *densities])
    distances = [
        [name, *(f"{distance:.2f}" for distance in take.distance.values()), take.singer or NOBODY]
        for name, take in by_manner.items()
    ]
    if distances:
        yield _aligned([[f"Distance in manner (own songs: up to {STRANGER})", *singers, "Sung by"], *distances])


def _sentences(sentences: Sequence[str]) -> str:
    return "\n".join(fill(sentence, WIDTH, subsequent_indent="  ") for sentence in sentences)


def _aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) + 3 for column in zip_longest(*rows, fillvalue="")]
    return "\n".join("".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows)
