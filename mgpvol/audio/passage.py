"""What the spectrogram of a passage shows of how it was recorded. Levels are in dB from that of its loud singing."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft
from scipy.ndimage import uniform_filter1d

from mgpvol.audio.volume import NO_POWER, RATE, power_db
from mgpvol.backbone.pitch import to_hertz

WINDOW, STEP = 1024, 512  # Samples: 64 ms, which parts the harmonics of a bass, every 32 ms.
BINS = slice(4, 256)  # From above rumble and the mains, at 62 Hz, to 4 kHz, which every recording has.
FALL_STEPS = 4  # The time that a partial is given to fall: 128 ms.
PARTIAL_DB = 25.0  # A spectral peak within this of its frame's level is one of the voice's partials.
SMOOTHING_BINS = 15  # 230 Hz, which spans the partials of a chord.
OFF_HARMONIC = 0.3  # Of the harmonics' spacing: clear of the window's lobe, and of vibrato.
BELOW_THE_VOICE = 6.0  # Semitones under its low notes, which no scoop reaches.

_HERTZ = np.fft.rfftfreq(WINDOW, 1 / RATE)[BINS].astype(np.float32)
_HANN = np.hanning(WINDOW).astype(np.float32)


def framed(samples: np.ndarray) -> np.ndarray:
    """(frames, WINDOW): a view of mono samples at 16 kHz, with frame k centred on sample k · STEP."""
    return sliding_window_view(np.pad(samples, WINDOW // 2), WINDOW)[: len(samples) : STEP]


@dataclass(frozen=True, eq=False)
class Passage:
    """Some seconds of a recording, with some singing in them. Each measurement is made when it is first asked for."""

    frames: np.ndarray  # (frames, WINDOW)
    pitch: np.ndarray  # (frames,): MIDI numbers, NaN outside the singing.

    @cached_property
    def spread(self) -> float:
        """From soft singing up to loud. The softest is left out, as it lies below a compressor's threshold."""
        soft, loud = np.percentile(self._level[self._singing], [30, 90])
        return float(loud - soft)

    @cached_property
    def pauses(self) -> float:
        """The level of the quietest moments between the first sung frame and the last."""
        sung = np.flatnonzero(self._singing)
        return float(np.percentile(self._level[sung[0] : sung[-1]], 5))

    @cached_property
    def between_harmonics(self) -> float:
        """The level that lies away from the voice's harmonics, even in its purer frames."""
        harmonic = _HERTZ / to_hertz(self.pitch[self._singing])[:, None]
        nearest = np.maximum(np.rint(harmonic), 1)
        away = self._power[self._singing] * (abs(harmonic - nearest) > OFF_HARMONIC)
        return float(np.percentile(power_db(away.sum(axis=1)), 25))

    @cached_property
    def bass(self) -> float:
        """The usual level below the voice's range."""
        below = to_hertz(np.nanpercentile(self.pitch, 5) - BELOW_THE_VOICE) > _HERTZ
        return float(np.median(power_db(self._power[:, below].sum(axis=1))))

    @cached_property
    def peaks_in_pauses(self) -> float:
        """How far the quiet frames' spectra rise above their own smooth outlines."""
        outline = 10 ** (uniform_filter1d(power_db(self._quiet), SMOOTHING_BINS, axis=1) / 10)
        return float(np.median(power_db(self._quiet.sum(axis=1)) - power_db(outline.sum(axis=1))))

    @cached_property
    def change_in_pauses(self) -> float:
        """How far the quiet frames rise above the part of their spectrum that is always there."""
        steady = np.percentile(self._quiet, 20, axis=0)
        return float(power_db(self._quiet.mean(axis=0).sum()) - power_db(steady.sum()))

    @cached_property
    def fastest_fall(self) -> float:
        """How far the voice's partials fall when it stops or moves on. A room keeps them ringing."""
        spectrum = power_db(self._power)
        inner = spectrum[:, 1:-1]
        nearby = np.maximum(np.maximum(spectrum[:, :-2], spectrum[:, 2:]), inner)
        partials = (inner == nearby) & (inner > self._level[:, None] - PARTIAL_DB) & self._singing[:, None]
        falls = (inner[:-FALL_STEPS] - nearby[FALL_STEPS:])[partials[:-FALL_STEPS]]
        return float(np.percentile(falls, 99)) if len(falls) else np.inf

    @cached_property
    def _singing(self) -> np.ndarray:
        return ~np.isnan(self.pitch)

    @cached_property
    def _power(self) -> np.ndarray:
        """(frames, bins), where a loud frame of singing sums to 1."""
        power = abs(rfft(self.frames * _HANN)[:, BINS]) ** 2
        return power / max(np.percentile(power.sum(axis=1)[self._singing], 75), NO_POWER)

    @cached_property
    def _level(self) -> np.ndarray:
        return power_db(self._power.sum(axis=1))

    @cached_property
    def _quiet(self) -> np.ndarray:
        return self._power[self._level <= np.percentile(self._level, 15)]
