"""What a singer does to a whole held note, which a model of frames does not know: its tuning and its vibrato."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.ndimage import gaussian_filter1d, median
from scipy.special import ndtri

from mgpvol.audio.frames import HOP, Frames, frame_bounds
from mgpvol.score.notes import Score
from mgpvol.singing.joins import without_steps
from mgpvol.singing.observations import Observations
from mgpvol.singing.performance import Strengths
from mgpvol.singing.swings import EARLY, LATE_FROM, LATE_UNTIL, LONG
from mgpvol.singing.vibrato_habit import VibratoHabit
from mgpvol.storage.schema import stored

HELD = 0.2  # Seconds. A shorter note is all glide, and takes its tuning from its neighbours.
SETTLED = 0.39  # Seconds. From this length on, a note's middle shows the singer's aim.
LEVELS = np.linspace(0.025, 0.975, 20)  # Of the quantiles of intonation that are kept.
FEWEST_HELD = 5
AIM = 0.8  # The share of those errors that is the singer's. The rest is the swing that any one middle happens to hold.
USUAL_CENTS = 12.0  # The standard deviation of intonation, where too few notes show the singer's.
DRIFT_FRAMES = 8.0  # The standard deviation of the smoothing that leaves no vibrato.
# Seconds: the most that a vibrato takes to reach half its extent, and then all of it; and its fade at a note's end.
STIRRING, GROWING, ENDING = 0.15, 0.35, 0.06
GLIDING = 0.25  # Seconds at each end of a note in which a swing is part of a glide.
LIVELINESS = 0.35  # The standard deviation of the log of a note's liveliness.
STEADYING = 0.6  # The share of its drift that a note loses while it has vibrato.


@stored("ornaments", "intonation", "vibrato", "gains")
@dataclass(frozen=True, eq=False)
class Ornaments:
    """`intonation` holds quantiles of how many cents a held note's middle lies above its prediction.

    `gains` are the factors on a long note's swings, early and late, at which takes swing as widely as the singer.
    """

    intonation: np.ndarray = field(default_factory=lambda: USUAL_CENTS * ndtri(LEVELS))
    vibrato: VibratoHabit | None = None
    gains: tuple[float, float] = (1.0, 1.0)

    @classmethod
    def of(
        cls, takes: Sequence[Observations], some: Sequence[Observations], predictions: Sequence[np.ndarray]
    ) -> "Ornaments":
        """From takes of pitch, and the predicted means on all the frames of `some` of them."""
        errors = []
        for take, predicted in zip(some, predictions, strict=True):
            frames = Frames.of(take.score)
            departure = take.on(frames) - predicted
            middles = _middles(take.score, frames, SETTLED) & np.isfinite(departure)
            errors += list(_medians(departure, frames, middles)[1])
        vibrato = VibratoHabit.of(takes)
        return cls(np.quantile(errors, LEVELS), vibrato) if len(errors) >= FEWEST_HELD else cls(vibrato=vibrato)


class Melody:
    """A score with its predicted pitch, in cents from the written notes."""

    def __init__(self, ornaments: Ornaments, score: Score, frames: Frames, predicted: np.ndarray) -> None:
        self.ornaments, self.score, self.frames, self.predicted = ornaments, score, frames, predicted
        first, stop = frame_bounds(score)
        self._since, self._until = (frames.number - first[frames.note]) * HOP, (stop[frames.note] - frames.number) * HOP
        self._middles = _middles(score, frames, HELD)
        self._held, self._aims = _medians(predicted, frames, self._middles)

    def sung(self, contour: np.ndarray, rng: np.random.Generator | None, strengths: Strengths) -> np.ndarray:
        """The predicted contour or, with random numbers, a take's, with each held note tuned and given its vibrato."""
        wave, presence = self._vibrato(rng)
        departure = (contour - self.predicted) * self._liveliness(rng)
        drift = gaussian_filter1d(departure, DRIFT_FRAMES)
        # A take's own swings are vibrato too, of a looser kind, and a steady one takes their place.
        gain = self._gain()
        wave, swings = gain * wave, gain * (departure - drift) * (1 - presence)
        plain = self.predicted + drift * (1 - STEADYING * presence) + swings
        _, centres = _medians(plain if rng is None else plain + wave, self.frames, self._middles)
        glides = strengths.glides * (plain - self._across_notes(centres))
        if strengths.glides > 1:  # Each side of a join would pass the other.
            written = 100 * self.score.pitch[self.frames.note]
            glides = without_steps(glides + written, self.frames) - written
        tuning = strengths.intonation if strengths.intonation is not None else float(rng is not None)
        in_middle = _rising(self._since / GLIDING) * _rising(self._until / GLIDING)
        vibrato = strengths.vibrato * wave - strengths.glides * max(1 - strengths.vibrato, 0) * swings * in_middle
        return glides + tuning * self._across_notes(self._tuned(centres, rng)) + vibrato

    def _liveliness(self, rng: np.random.Generator | None) -> np.ndarray | float:
        """A factor on each note's departure from the prediction, as some notes are held still and others are not."""
        if rng is None:
            return 1.0
        logs = rng.normal(-(LIVELINESS**2) / 2, LIVELINESS, len(self.score))
        return np.exp(gaussian_filter1d(logs[self.frames.note], DRIFT_FRAMES / 2))

    def _gain(self) -> np.ndarray:
        """The singer's gains on long notes, fading to 1 at their edges and on short ones."""
        gain = np.interp(self._since, (EARLY[1], LATE_FROM), self.ornaments.gains)
        is_long = _rising(2 * self.score.duration[self.frames.note] / LONG - 1)
        return 1 + (gain - 1) * is_long * _rising(self._since / EARLY[0]) * _rising(self._until / LATE_UNTIL)

    def _tuned(self, centres: np.ndarray, rng: np.random.Generator | None) -> np.ndarray:
        """Each held note's centre: as predicted or, in a take, as far from that as the singer's own are."""
        if rng is None:
            return self._aims
        errors = AIM * np.interp(rng.random(len(centres)), LEVELS, self.ornaments.intonation)
        return np.where(self.score.duration[self._held] >= SETTLED, self._aims + errors, centres)

    def _across_notes(self, centres: np.ndarray) -> np.ndarray:
        """A curve that has each held note's value through its middle, and goes straight from one to the next."""
        if not len(centres):
            return np.zeros(len(self.frames))
        on_middles = centres[np.searchsorted(self._held, self.frames.note[self._middles])]
        return np.interp(self.frames.number, self.frames.number[self._middles], on_middles)

    def _vibrato(self, rng: np.random.Generator | None) -> tuple[np.ndarray, np.ndarray]:
        """The wave in cents, and how far it holds sway on each frame, from 0 to 1."""
        if self.ornaments.vibrato is None:
            return np.zeros(len(self.frames)), np.zeros(len(self.frames))
        rate, extent, delay = (values[self.frames.note] for values in self.ornaments.vibrato.on(self.score, rng))
        half = np.where(self._since < delay, np.minimum(delay, STIRRING), np.minimum(2 * delay, GROWING))
        swell = _rising(0.5 + (self._since - delay) / half / 2)
        fade = _rising(self._until / ENDING)
        presence = (extent > 0) * np.maximum(swell, _rising(self._since / STIRRING) / 2) * fade
        phase = 0 if rng is None else rng.random(len(self.score))[self.frames.note]
        cycles = rate * (self._since - delay) + phase
        return extent * swell * fade * np.sin(2 * np.pi * cycles), presence


def _rising(share: np.ndarray) -> np.ndarray:
    """Smoothly from 0 to 1, as the share does."""
    return np.sin(np.pi / 2 * share.clip(0, 1)) ** 2


def _middles(score: Score, frames: Frames, shortest: float) -> np.ndarray:
    """Whether each frame lies in the middle half of a note that is at least this long."""
    first, stop = frame_bounds(score)
    progress = (frames.number - first[frames.note] + 0.5) / (stop - first)[frames.note]
    return (np.abs(progress - 0.5) < 0.25) & (score.duration[frames.note] >= shortest)


def _medians(values: np.ndarray, frames: Frames, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The notes that have chosen frames, and the median of each one's."""
    notes = np.unique(frames.note[chosen])
    return notes, np.asarray(median(values[chosen], frames.note[chosen], notes) if len(notes) else [], float)
