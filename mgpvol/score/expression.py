"""The curves that go into a part of a project, and how they meet what the project has already."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mgpvol.score.notes import MAX_SECONDS, ROUNDING, TOGETHER, Score
from mgpvol.score.stretches import nearest

Span = tuple[float, float]  # Seconds.
WHOLE_SONG: Sequence[Span] = ((-math.inf, math.inf),)
CROSSFADE = 0.03  # Seconds in which a new curve leads into one that is kept: quick, and still no click.
HANDOVER = 0.08  # Seconds, about the half of a glide that lies in one of its two notes.
FRAME_REACH = 0.016  # Seconds. The edge of a note is no further than this from one of its frames.
LEAST_TUNING = 1.0  # Cents. A drawn curve that stays nearer to 0 is at rest.
MOST_ERROR = 5.0  # Cents by which an export may miss the pitch without a warning.
EXPRESSION_CONTROLLER = 11

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Expression:
    """A gain in dB and a sung MIDI pitch at `times` in seconds, each (frames,) and NaN in rests, or else None."""

    times: np.ndarray
    gain_db: np.ndarray | None = None
    pitch: np.ndarray | None = None

    def gain_at(self, times: np.ndarray) -> np.ndarray:
        """In dB from the median. Rests are bridged and not muted, because consonants begin there."""
        assert self.gain_db is not None
        return bridged(times, self.times, self.gain_db) - np.nanmedian(self.gain_db)

    def pitch_at(self, times: np.ndarray) -> np.ndarray:
        """A line between frames, which is held to the edge of a phrase, and NaN beyond it."""
        assert self.pitch is not None
        sung = np.isfinite(self.pitch)
        frames, pitch = self.times[sung], self.pitch[sung]
        frame = nearest(frames, times)
        held = np.where(np.abs(frames[frame] - times) < FRAME_REACH, pitch[frame], np.nan)
        between = np.interp(times, self.times, self.pitch)
        return np.where(np.isnan(between), held, between)


class Tuning(NamedTuple):
    """How a project sings without an export, at some `times` in seconds. All have one shape.

    `own` is the MIDI pitch that the notes make by themselves, and NaN where none is sung. `drawn` is the curve that is
    added to it, in cents. `shaped` marks where the user has given a note vibrato or the like.
    """

    times: np.ndarray
    own: np.ndarray
    drawn: np.ndarray
    shaped: np.ndarray


@dataclass(frozen=True)
class Amendment:
    """Where an export goes, and what it does to the curves that are there.

    It replaces them unless it is to `add` to them. Notes that were tuned are left alone, unless it may `retune` them.
    The last two fields are for MIDI alone; the range is in semitones.
    """

    spans: Sequence[Span] = WHOLE_SONG
    add: bool = False
    retune: bool = False
    controller: int = EXPRESSION_CONTROLLER
    bend_range: int | None = None

    @property
    def edges(self) -> np.ndarray:
        """The times at which a span starts or ends. A curve needs a point there, to leave the rest as it is."""
        times = np.ravel(self.spans)
        return times[(times > 0) & (times < MAX_SECONDS)]

    def notes(self, score: Score) -> np.ndarray:
        """Whether each note sounds in the spans."""
        inside = [(score.offset > start + TOGETHER) & (score.onset < end - TOGETHER) for start, end in self.spans]
        return np.any(inside, axis=0)

    def spans_hold(self, times: np.ndarray) -> np.ndarray:
        """Whether each time is in the spans."""
        return np.any([(times >= start - ROUNDING) & (times < end - ROUNDING) for start, end in self.spans], axis=0)

    def covers(self, times: np.ndarray, score: Score) -> np.ndarray:
        """Whether each time is in the spans, and belongs to a note that is."""
        return self.spans_hold(times) & self.notes(score)[nearest_note(score, times)]

    def blend(self, times: np.ndarray, old: np.ndarray, new: np.ndarray, covered: np.ndarray) -> np.ndarray:
        """The `old` curve with the `new` one wherever it is `covered`. The crossfades lie inside those stretches."""
        return old + faded(times, covered) * (new if self.add else new - old)

    def tuned(self, expression: Expression, score: Score, tuning: Tuning) -> Retuning:
        """The drawn curve that makes the project sing the expression's pitch, but for the notes that are kept."""
        times, covered = tuning.times, self.covers(tuning.times, score)
        note, kept = nearest_note(score, times), np.zeros(len(score), bool)
        if not self.retune:
            middles = score.onset + score.duration / 2
            kept = np.interp(middles, times, tuning.shaped, left=0, right=0) > 0.5
            if not self.add:
                kept[note[np.abs(tuning.drawn) >= LEAST_TUNING]] = True
            covered &= ~kept[note] & ~tuning.shaped
        wanted = 100 * (expression.pitch_at(times) - tuning.own)
        # Half a glide towards a note that is left alone would be a blip, so a straight line leads there.
        left_alone = ~covered & np.isfinite(tuning.own)
        wanted[faded(times, ~left_alone, HANDOVER) < 1] = np.nan
        wanted[left_alone] = 0 if self.add else tuning.drawn[left_alone]
        cents = self.blend(times, tuning.drawn, bridged(times, times, wanted), covered)
        return Retuning(cents, covered, kept & self.notes(score))


class Retuning(NamedTuple):
    """A drawn curve in `cents`, which is new where it is `covered`; and which of the score's notes were `kept`."""

    cents: np.ndarray
    covered: np.ndarray
    kept: np.ndarray


def bridged(times: np.ndarray, frames: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The `values` of some `frames` at other times, with a straight line over any NaN. It is 0 if all are NaN."""
    known = np.isfinite(values)
    return np.interp(times, frames[known], values[known]) if known.any() else np.zeros(len(times))


def faded(times: np.ndarray, covered: np.ndarray, seconds: float = CROSSFADE) -> np.ndarray:
    """0 where a time is not covered, rising to 1 within so many `seconds`. The times are in order."""
    before = np.maximum.accumulate(np.where(covered, -np.inf, times))
    after = np.minimum.accumulate(np.where(covered, np.inf, times)[::-1])[::-1]
    return np.minimum(np.minimum(times - before, after - times) / seconds, 1)


def nearest_note(score: Score, times: np.ndarray) -> np.ndarray:
    """The note that each time belongs to. A rest is shared between its neighbours, for their consonants."""
    return np.searchsorted((score.offset[:-1] + score.onset[1:]) / 2, times + ROUNDING, "right")


def written_pitch(score: Score, times: np.ndarray) -> np.ndarray:
    """The MIDI pitch of the note that sounds at each time, and NaN in rests."""
    note, later = nearest_note(score, times), times + ROUNDING
    return np.where((later >= score.onset[note]) & (later < score.offset[note]), score.pitch[note], np.nan)


def within_range(cents: np.ndarray, limit: float, remedy: str) -> np.ndarray:
    """The curve as far as its format reaches, with a warning if that is not far enough."""
    if (furthest := np.abs(cents).max(initial=0)) > limit + MOST_ERROR:
        log.warning("The pitch goes %.0f cents from its note, and was cut at %.0f. %s", furthest, limit, remedy)
    return np.clip(cents, -limit, limit)


def report_kept(kept: np.ndarray, name: str) -> None:
    """Tell the user which share of a part's notes has not been given the new pitch."""
    if kept.any():
        log.warning(
            "%s: Kept the tuning that %d of %d notes already had. --retune (retune=True) replaces it.",
            *(name, kept.sum(), len(kept)),
        )
