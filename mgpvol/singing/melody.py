"""A contour of pitch with a singer's ornaments: each held note tuned, and given its vibrato."""

from functools import cached_property

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mgpvol.audio.frames import Frames
from mgpvol.score.notes import Score
from mgpvol.singing.joins import without_steps
from mgpvol.singing.note_frames import NoteFrames
from mgpvol.singing.ornaments import LEVELS, SETTLED, Ornaments
from mgpvol.singing.quantile_maps import Place, places_in
from mgpvol.singing.strengths import Strengths
from mgpvol.singing.swings import EARLY, LATE_FROM, LATE_UNTIL

HELD = 0.2  # Seconds. A shorter note is all glide, and takes its tuning from its neighbours.
AIM = (
    0.8  # The share of errors of intonation that is the singer's. The rest is the swing that a middle happens to hold.
)
DRIFT_FRAMES = 8.0  # The standard deviation of the smoothing that leaves no vibrato.
# Seconds: the most that a vibrato takes to reach half its extent, and then all of it; and its fade at a note's end.
STIRRING, GROWING, ENDING = 0.15, 0.35, 0.06
LONG = 0.75  # Seconds. The gains act in full from this length, and not at all up to half of it.
GLIDING = 0.25  # Seconds at each end of a note in which a swing is part of a glide.
LIVELINESS = 0.35  # The standard deviation of the log of a note's liveliness.
STEADYING = 0.6  # The share of its drift and its loose swings that a note loses while it has a steady vibrato.


class Melody:
    """A score with its predicted pitch, in cents from the written notes."""

    def __init__(self, score: Score, frames: Frames, predicted: np.ndarray) -> None:
        self.score, self.frames, self.predicted = score, frames, predicted
        self.notes = NoteFrames.of(score, frames)
        self._middles = self.notes.middles(HELD)
        self._held, self._aims = self.notes.medians(predicted, self._middles)

    @cached_property
    def places(self) -> list[Place]:
        """Those of the quantile maps."""
        return places_in(self.notes)

    def sung(
        self, contour: np.ndarray, ornaments: Ornaments, rng: np.random.Generator | None, strengths: Strengths
    ) -> tuple[np.ndarray, np.ndarray]:
        """The predicted contour or, with random numbers, a take's, with its ornaments; and the vibrato in that."""
        wave, presence = self._vibrato(ornaments, rng)
        gain, swings = self._gain(ornaments), np.zeros(len(wave))
        wave *= gain
        if rng is None:
            plain, centres = contour, self._aims
        else:
            drift, swings = self._departures(contour, 1 - STEADYING * presence, rng)
            swings *= gain
            take = self._tuned(self.predicted + drift + swings + wave, ornaments, rng)
            take += self._mapping(take, ornaments, presence)
            plain, centres = take - wave, self._centres(take)
        tuning = self._across_notes(centres)
        glides = strengths.glides * (plain - tuning)
        if strengths.glides > 1:  # Each side of a join would pass the other.
            written = 100 * self.score.pitch[self.frames.note]
            glides = without_steps(glides + written, self.frames) - written
        tuning *= strengths.intonation if strengths.intonation is not None else float(rng is not None)
        # In a note's middle, a take's own swings are vibrato too, of a looser kind.
        swings *= strengths.glides * _rising(self.notes.since / GLIDING) * _rising(self.notes.until / GLIDING)
        vibrato = strengths.vibrato * wave + min(strengths.vibrato, 1) * swings
        return glides - swings + tuning + vibrato, vibrato

    def _departures(
        self, contour: np.ndarray, share: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A share of a take's departure from the prediction, as its slow drift and its swings."""
        departure = (contour - self.predicted) * self._liveliness(rng)
        drift = gaussian_filter1d(departure, DRIFT_FRAMES)
        return share * drift, share * (departure - drift)

    def _tuned(self, take: np.ndarray, ornaments: Ornaments, rng: np.random.Generator) -> np.ndarray:
        """With held notes as far from their prediction as the singer's own are."""
        errors = AIM * np.interp(rng.random(len(self._held)), LEVELS, ornaments.intonation)
        is_settled = self.score.duration[self._held] >= SETTLED
        return take + self._across_notes(is_settled * (self._aims + errors - self._centres(take)))

    def _mapping(self, take: np.ndarray, ornaments: Ornaments, presence: np.ndarray) -> np.ndarray | float:
        """What the quantile maps add. That of the middle, where most notes are short, would squash a steady vibrato."""
        if ornaments.maps is None:
            return 0.0
        (rows, weights), *edges = self.places
        places = [Place(rows, weights * (1 - presence[rows])), *edges]
        return without_steps(ornaments.maps.shift(take, places), self.frames)

    def _liveliness(self, rng: np.random.Generator) -> np.ndarray:
        """A factor on each note's departure from the prediction, as some notes are held still and others are not."""
        logs = rng.normal(-(LIVELINESS**2) / 2, LIVELINESS, len(self.score))
        return np.exp(gaussian_filter1d(logs[self.frames.note], DRIFT_FRAMES / 2))

    def _gain(self, ornaments: Ornaments) -> np.ndarray:
        """The singer's gains, fading to 1 at the edges of notes."""
        gain = np.interp(self.notes.since, (EARLY[1], LATE_FROM), ornaments.gains)
        is_long = _rising(2 * self.score.duration / LONG - 1)[self.frames.note]
        return 1 + (gain - 1) * is_long * _rising(self.notes.since / EARLY[0]) * _rising(self.notes.until / LATE_UNTIL)

    def _centres(self, contour: np.ndarray) -> np.ndarray:
        """The median of each held note's middle."""
        _, centres = self.notes.medians(contour, self._middles)
        return centres

    def _across_notes(self, centres: np.ndarray) -> np.ndarray:
        """A curve that has each held note's value through its middle, and goes straight from one to the next."""
        if not len(centres):
            return np.zeros(len(self.frames))
        on_middles = centres[np.searchsorted(self._held, self.frames.note[self._middles])]
        return np.interp(self.frames.number, self.frames.number[self._middles], on_middles)

    def _vibrato(self, ornaments: Ornaments, rng: np.random.Generator | None) -> tuple[np.ndarray, np.ndarray]:
        """The wave in cents, and how far it holds sway on each frame, from 0 to 1."""
        wave, presence = np.zeros(len(self.frames)), np.zeros(len(self.frames))
        if ornaments.vibrato is None:
            return wave, presence
        vibratos = ornaments.vibrato.on(self.score, rng)
        rows = (vibratos.extent > 0)[self.frames.note]
        note, since, until = self.frames.note[rows], self.notes.since[rows], self.notes.until[rows]
        delay = vibratos.delay[note]
        half = np.where(since < delay, np.minimum(delay, STIRRING), np.minimum(2 * delay, GROWING))
        swell = _rising(0.5 + (since - delay) / half / 2)
        fade = _rising(until / ENDING)
        presence[rows] = np.maximum(swell, _rising(since / STIRRING) / 2) * fade
        cycles = vibratos.rate[note] * (since - delay) + (0 if rng is None else rng.random(len(self.score))[note])
        wave[rows] = vibratos.extent[note] * swell * fade * np.sin(2 * np.pi * cycles)
        return wave, presence


def _rising(share: np.ndarray) -> np.ndarray:
    """Smoothly from 0 to 1, as the share does."""
    return np.sin(np.pi / 2 * share.clip(0, 1)) ** 2
