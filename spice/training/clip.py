"""Clean audio with the answers that the default encoder should give for it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_dilation, binary_erosion

from spice.harmonic.contour import Contour
from spice.harmonic.level import relative_level
from spice.harmonic.network import PITCHES
from spice.harmonic.refinement import refine

VOICE_SNR = -5.0  # dB. A voice is the lead even when it is the softer.
INSTRUMENT_SNR = 12.0  # An instrument is the lead only when it clearly stands out, as backing is made of instruments.
CLEAR = 0.5  # The autocorrelation from which a frame at the edge of a note is voiced.
MEASURABLE = 0.25  # And that from which its peak is a better target than the rough pitch.
AUDIBLE_DECIBELS = -30  # Beside the loudest sound nearby. Fainter frames are not voiced.


@dataclass(frozen=True)
class Clip:
    """Mono audio at `RATE`, with a MIDI pitch and a voicing (0 or 1) every `HOP` samples, NaN where unknown.

    `lowest_snr` is how far, in dB, it must stand above any backing.
    """

    audio: np.ndarray
    pitch: np.ndarray
    voicing: np.ndarray
    lowest_snr: float = VOICE_SNR


def exact_clip(audio: np.ndarray, pitch: np.ndarray, voiced: np.ndarray, lowest_snr: float = VOICE_SNR) -> Clip:
    """A clip whose instantaneous pitch is known. It is taught a frame past each end of a note, to interpolate to."""
    voicing = voiced & _audible(audio, len(pitch))
    return Clip(audio, np.where(binary_dilation(voiced), pitch, np.nan), voicing.astype(float), lowest_snr)


def measured_clip(audio: np.ndarray, pitch: np.ndarray, voiced: np.ndarray) -> Clip:
    """Settle a rough pitch and voicing on the clean waveform, as tracking would.

    It matters where notes begin and end: a frame's pitch is that of the sound in it, not of its centre.
    """
    near, inside = binary_dilation(voiced), binary_erosion(voiced)
    # Frames beside a note are measured too, but barely count towards telling speech from song.
    contour = Contour(np.clip(pitch, PITCHES[0], PITCHES[-1]), np.maximum(voiced, 0.1 * near))
    frames = np.arange(len(pitch))
    sharp, clarity, variance = refine(audio, frames, contour)
    sharp -= contour.flattening_at(frames, variance)
    voicing = near & _audible(audio, len(pitch)) & (inside | (clarity > CLEAR))
    target = np.select([near & (clarity > MEASURABLE), voiced], [sharp, pitch], np.nan)
    return Clip(audio, target, voicing.astype(float))


def _audible(audio: np.ndarray, frames: int) -> np.ndarray:
    return relative_level(audio)[:frames] > AUDIBLE_DECIBELS
