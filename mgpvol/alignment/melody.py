"""What a pitch tracker heard, in a form that says at once how well any note fits any stretch of it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mgpvol.audio.pitch import PitchTrack, hop_of, sung_pitch

BINS_PER_SEMITONE = 4  # Finer than a singer holds a pitch.
BINS = 12 * BINS_PER_SEMITONE
PITCH_TOLERANCE = 0.8  # Semitones: the standard deviation of the closeness below, which lets vibrato through.
CHANCE = 0.15  # About the closeness of two unrelated pitches.
SILENCE_COST = 0.25  # What an unvoiced frame counts against a note. It is mild, because consonants are unvoiced.

_BINS_UP = (np.arange(BINS)[:, None] - np.arange(BINS)) % BINS
_SEMITONES_APART = np.minimum(_BINS_UP, BINS - _BINS_UP) / BINS_PER_SEMITONE
CLOSENESS = np.exp(-0.5 * (_SEMITONES_APART / PITCH_TOLERANCE) ** 2)  # (BINS, BINS): 1 for the same pitch class.


def pitch_class(pitch: np.ndarray) -> np.ndarray:
    """The bin within the octave of each MIDI pitch. Singers and trackers both change octave, so fit ignores it."""
    return np.rint(pitch * BINS_PER_SEMITONE).astype(int) % BINS


@dataclass(frozen=True)
class Melody:
    """A track with running integrals over time, so that the fit of a note costs two look-ups.

    Its methods take arrays of starts and ends in seconds, and of pitch classes, which broadcast together.
    """

    times: np.ndarray  # Seconds, `hop` apart.
    pitch: np.ndarray  # MIDI numbers, NaN where there is no voice.
    hop: float
    integrals: np.ndarray  # (frames + 1, BINS + 1): the closeness to each pitch class, and lastly voicing.

    @classmethod
    def of(cls, track: PitchTrack, without: Iterable[tuple[float, float]] = ()) -> Melody:
        """The voice in a track, `without` that between some pairs of times in seconds."""
        times, pitch, hop = np.asarray(track.times, float), sung_pitch(track), hop_of(track)
        for start, end in without:
            pitch[(start <= times) & (times < end)] = np.nan
        voiced = ~np.isnan(pitch)
        closeness_and_voicing = np.c_[CLOSENESS, np.ones(BINS)]
        seconds = np.zeros((len(times) + 1, BINS + 1))
        seconds[1:][voiced] = hop * closeness_and_voicing[pitch_class(pitch[voiced])]
        return cls(times, pitch, hop, seconds.cumsum(axis=0))

    @property
    def end(self) -> float:
        """The recording's length in seconds."""
        return len(self.times) * self.hop

    @property
    def voiced_seconds(self) -> float:
        """How much voice there is in all."""
        return float(self.integrals[-1, BINS])

    def voiced(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Seconds of voice in each span."""
        return self._until(end, BINS) - self._until(start, BINS)

    def agreement(self, start: np.ndarray, end: np.ndarray, bins: np.ndarray) -> np.ndarray:
        """Seconds of voice in each span, weighted by their closeness to a pitch class."""
        return self._until(end, bins) - self._until(start, bins)

    def evidence(self, start: np.ndarray, end: np.ndarray, bins: np.ndarray) -> np.ndarray:
        """How much better a note explains each span than a rest would, in seconds."""
        voiced = self.voiced(start, end)
        return self.agreement(start, end, bins) - CHANCE * voiced - SILENCE_COST * (end - start - voiced)

    def _until(self, times: np.ndarray, column: np.ndarray | int) -> np.ndarray:
        position = np.clip(times / self.hop + 0.5, 0, len(self.times))  # Frames are centred on their times.
        below = np.minimum(position.astype(int), len(self.times) - 1)
        low, high = self.integrals[below, column], self.integrals[below + 1, column]
        return low + (position - below) * (high - low)
