"""What has been done to a recording, so that its volume is no longer the singer's.

Each passage is judged by its spectrogram, in dB from the level of its singing. `benchmarks/damage.py` measures how
often each kind is found, and how often a clean singer is accused.
"""

from collections import Counter
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft
from scipy.ndimage import uniform_filter1d

from mgpvol.audio.frames import HOP
from mgpvol.audio.volume import RATE
from mgpvol.backbone.pitch import to_hertz

WINDOW, STEP = 1024, 512  # Samples: 64 ms, which parts the harmonics of a bass, every 32 ms.
BINS = slice(4, 256)  # From above rumble and the mains, at 62 Hz, to 4 kHz, which every recording has.
PASSAGE_SECONDS = 15.0  # Judged at once. It bounds the memory, and finds backing that comes in part way.
SPOILT_SHARE = 1 / 3  # Of the passages. One odd passage does not condemn a long take.
LEAST_SINGING = 3.0  # Seconds. Less may be one note, which can be even and endless by itself.
LEAST_RANGE = 2.0  # Semitones. The same goes for a long take of one pitch.

# Each limit lies between what clean singers and damaged ones give in the training data.
ROUGHEST_VOICE_DB = -23.0  # The most that a clean singer has between the harmonics.
MARGIN_DB, MARGIN_WITHOUT_BASS_DB = 1.0, 2.5  # Above that. Bass is evidence of its own, which rough voices lack.
LOUD_PAUSES_DB = -21.0  # Backing at −12 dB keeps the pauses above this, as do singers who hardly pause.
TONAL_DB = 3.2  # Noise has 2.2 dB, and music 4 or more.
STEADY_DB = 2.0  # Hum has about 0 dB, and noise or music 6 or more.
LOUD_BASS_DB = -28.0  # A room adds nothing below the voice, where most backing has −25 dB or more.
LOUDEST_ECHO_DB = -16.0  # Between the harmonics, even in a hall.
LEAST_SPREAD_DB = 2.4  # Clean singers have 3 dB or more, and about 2 dB after compression of 4:1.
LEAST_FALL_DB = 27.0  # Dry recordings fall by 33 dB or more, and those in a hall by about 20.
FALL_STEPS = 4  # The time for that fall: 128 ms.
SMOOTHING_BINS = 15  # 230 Hz, which spans the partials of a chord.
OFF_HARMONIC = 0.3  # Of the harmonics' spacing: clear of the window's lobe, and of vibrato.
BELOW_THE_VOICE = 6.0  # Semitones under its low notes.
PARTIAL_DB = 25.0  # A spectral peak within this of its frame's level is one of the voice's partials.

_HERTZ = np.fft.rfftfreq(WINDOW, 1 / RATE)[BINS].astype(np.float32)
_HANN = np.hanning(WINDOW).astype(np.float32)


class Damage(Enum):
    """A kind of damage. Its value completes the sentence "The recording has ..."."""

    BACKING = "backing"
    NOISE = "loud noise"
    COMPRESSION = "heavy compression"
    GATING = "a noise gate"
    REVERBERATION = "reverberation"


def spectral_damage(samples: np.ndarray, pitch: np.ndarray) -> set[Damage] | None:
    """The damage, gating aside, to mono samples at 16 kHz; None if there is too little singing to tell.

    `pitch` is the MIDI pitch every 10 ms, NaN outside the singing.
    """
    frames = sliding_window_view(np.pad(samples, WINDOW // 2), WINDOW)[: len(samples) : STEP]
    pitch = pitch[(np.arange(len(frames)) * STEP / RATE / HOP).astype(int)]
    count = max(round(len(samples) / RATE / PASSAGE_SECONDS), 1)
    verdicts = [
        _Passage.of(some_frames, some_pitch).damage()
        for some_frames, some_pitch in zip(np.array_split(frames, count), np.array_split(pitch, count), strict=True)
        if _has_a_tune(some_pitch)
    ]
    votes = Counter(damage for verdict in verdicts for damage in verdict)
    return {damage for damage in votes if votes[damage] > SPOILT_SHARE * len(verdicts)} if verdicts else None


def _has_a_tune(pitch: np.ndarray) -> bool:
    sung = pitch[~np.isnan(pitch)]
    return len(sung) * STEP / RATE >= LEAST_SINGING and np.ptp(np.percentile(sung, [10, 90])) >= LEAST_RANGE


def _decibels(power: np.ndarray) -> np.ndarray:
    return 10 * np.log10(np.maximum(power, np.finfo(np.float32).tiny))


@dataclass(frozen=True, eq=False)
class _Passage:
    power: np.ndarray  # (frames, bins), where a loud frame of singing sums to 1.
    pitch: np.ndarray  # (frames,), NaN outside the singing.

    @classmethod
    def of(cls, frames: np.ndarray, pitch: np.ndarray) -> "_Passage":
        power = abs(rfft(frames * _HANN)[:, BINS]) ** 2
        loud = np.percentile(power.sum(axis=1)[~np.isnan(pitch)], 75)
        return cls(power / max(loud, np.finfo(np.float32).tiny), pitch)

    @cached_property
    def singing(self) -> np.ndarray:
        return ~np.isnan(self.pitch)

    @cached_property
    def level(self) -> np.ndarray:
        return _decibels(self.power.sum(axis=1))

    def damage(self) -> set[Damage]:
        """A loud background hides how fast the voice falls, and so is judged first."""
        found = {Damage.COMPRESSION} if self.spread() < LEAST_SPREAD_DB else set()
        rings = self.fastest_fall() < LEAST_FALL_DB
        if background := self.background(rings):
            return found | {background}
        return found | {Damage.REVERBERATION} if rings else found

    def background(self, rings: bool) -> Damage | None:
        """What sounds loudly behind the voice, unless it is the echo of a room that `rings`."""
        between, has_bass = self.between_harmonics(), self.bass() > LOUD_BASS_DB
        if between < ROUGHEST_VOICE_DB + (MARGIN_DB if has_bass else MARGIN_WITHOUT_BASS_DB):
            return None
        if self.pauses() < LOUD_PAUSES_DB:  # Backing can have pauses too, but then the rest has to be plain.
            return Damage.BACKING if has_bass and between > LOUDEST_ECHO_DB else None
        if not self.pauses_hold_music():
            return Damage.NOISE
        only_an_echo = rings and not has_bass and between < LOUDEST_ECHO_DB
        return None if only_an_echo else Damage.BACKING

    def spread(self) -> float:
        """From soft singing up to loud. The softest is left out, as it lies below a compressor's threshold."""
        soft, loud = np.percentile(self.level[self.singing], [30, 90])
        return float(loud - soft)

    def pauses(self) -> float:
        """The level of the quietest moments between the first sung frame and the last."""
        sung = np.flatnonzero(self.singing)
        return float(np.percentile(self.level[sung[0] : sung[-1]], 5))

    def between_harmonics(self) -> float:
        """The level that lies away from the voice's harmonics, even in its purest frames."""
        harmonic = _HERTZ / to_hertz(self.pitch[self.singing])[:, None]
        away = abs(harmonic - np.maximum(np.rint(harmonic), 1)) > OFF_HARMONIC
        return float(np.percentile(_decibels((self.power[self.singing] * away).sum(axis=1)), 25))

    def pauses_hold_music(self) -> bool:
        """Music has peaks in its spectrum, unlike hiss, and they change, unlike hum's."""
        quiet = self.power[self.level <= np.percentile(self.level, 15)]
        smooth = 10 ** (uniform_filter1d(_decibels(quiet), SMOOTHING_BINS, axis=1) / 10)
        peakiness = np.median(_decibels(quiet.sum(axis=1)) - _decibels(smooth.sum(axis=1)))
        change = _decibels(quiet.mean(axis=0).sum()) - _decibels(np.percentile(quiet, 20, axis=0).sum())
        return bool(peakiness > TONAL_DB and change > STEADY_DB)

    def bass(self) -> float:
        """The usual level below the voice's range."""
        below = to_hertz(np.nanpercentile(self.pitch, 5) - BELOW_THE_VOICE) > _HERTZ
        return float(np.median(_decibels(self.power[:, below].sum(axis=1))))

    def fastest_fall(self) -> float:
        """How far the voice's partials fall when it stops or moves on. A room keeps them ringing."""
        spectrum = _decibels(self.power)
        inner = spectrum[:, 1:-1]
        nearby = np.maximum(np.maximum(spectrum[:, :-2], spectrum[:, 2:]), inner)
        partials = (inner == nearby) & (inner > self.level[:, None] - PARTIAL_DB) & self.singing[:, None]
        falls = (inner[:-FALL_STEPS] - nearby[FALL_STEPS:])[partials[:-FALL_STEPS]]
        return float(np.percentile(falls, 99)) if len(falls) else np.inf
