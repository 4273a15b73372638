"""One singer's figures with their intervals, and what limits them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mgpvol.alignment.corpus import Corpus
from mgpvol.analysis import training_frames
from mgpvol.analysis.estimates import Estimate, mean_with_interval
from mgpvol.analysis.figures import Figure, figures_with
from mgpvol.analysis.notes import MEASURED
from mgpvol.singing.habits.summary import Habits
from mgpvol.singing.singer import Singer
from mgpvol.singing.targets.choice import chosen_targets

TYPICAL = ("volume", "pitch")
FEW_SONGS = 4  # With fewer, Student's interval is at least 1.8 times as wide as a normal one.


@dataclass(frozen=True, eq=False)
class Profile:
    """`profile["vibrato_rate"]` is an `Estimate`. A figure that the songs do not show is absent."""

    habits: Habits
    figures: dict[Figure, Estimate]
    typical_note: dict[str, np.ndarray]
    """For volume and pitch, (3, frames): a long note as 0.6 s, from the value that it holds, between its interval."""
    remarks: tuple[str, ...]

    @classmethod
    def of(cls, habits: Habits, remarks: Sequence[str] = ()) -> Profile:
        """`remarks` say where the habits come from, if that limits them."""
        by_song = habits.figures
        shown = [figure for figure in figures_with(habits.units) if figure.name in by_song]
        figures = {figure: Estimate.of(by_song[figure.name], figure.limits) for figure in shown}
        typical = {side: mean_with_interval(by_song[key]) for side in TYPICAL if (key := f"typical_{side}") in by_song}
        return cls(habits, figures, typical, (*(remarks or _missing(habits)), *_uncertainty(habits.songs)))

    @classmethod
    def of_singer(cls, singer: Singer) -> Profile:
        """From the habits that a fit keeps, or else from what its training frames show."""
        if singer.habits is None:
            return cls.of(training_frames.habits_in(singer.model()), [training_frames.REMARK])
        return cls.of(singer.habits)

    def __getitem__(self, name: str) -> Estimate:
        return {figure.name: estimate for figure, estimate in self.figures.items()}[name]


def profiles_of(corpus: Corpus) -> dict[str, Profile]:
    """Of each singer in a folder that was read for the note table."""
    return {name: Profile.of(Habits.of(takes, chosen_targets(MEASURED))) for name, takes in corpus.singers.items()}


def _missing(habits: Habits) -> Iterator[str]:
    if "mistuning" not in habits.figures:
        yield "There are no figures of pitch. They need a fit with that target, and some held notes."
    elif "intonation" in habits.figures and "lead" not in habits.figures:
        yield "The scores had to be moved onto the takes, so the lead on the beat is not known."


def _uncertainty(songs: int) -> Iterator[str]:
    if songs == 1:
        yield "One song cannot show how songs vary, so there are no intervals."
    elif songs < FEW_SONGS:
        yield f"Intervals from {songs} songs are wide. More songs narrow them, and longer ones hardly do."
