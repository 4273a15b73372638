"""Clean audio with the answers that the network should give for it."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import binary_dilation, binary_erosion

from spice.harmonic.level import relative_level
from spice.harmonic.refinement import refine
from spice.harmonic.spectrum import HOP
from spice.units import RATE

INSTRUMENT_SNR = 12.0
CLEAR = 0.5  # The autocorrelation from which a frame at the edge of a note is voiced.
AUDIBLE_DECIBELS = -25


@dataclass(frozen=True)
class Clip:
    """Audio with a pitch and a voicing (0 or 1) every `HOP` samples, NaN where unknown.

    `lowest_snr` is how far, in dB, it must stand above any backing. A voice is the lead even when it is the softer.
    """

    audio: np.ndarray
    pitch: np.ndarray
    voicing: np.ndarray
    lowest_snr: float = -5.0


def measured_clip(audio: np.ndarray, pitch: np.ndarray, voiced: np.ndarray) -> Clip:
    """Settle a rough pitch and voicing on the clean waveform, so that all kinds of audio follow one convention.

    It matters where notes begin and end: a frame's pitch is that of the sound in it, not of its centre.
    """
    sharp, clarity = refine(audio, np.arange(len(pitch)) * HOP / RATE, pitch, np.ones(len(pitch), bool))
    near, inside = binary_dilation(voiced), binary_erosion(voiced)
    clear = np.where(np.isnan(clarity), voiced, clarity > CLEAR)
    audible = relative_level(audio)[: len(pitch)] > AUDIBLE_DECIBELS
    voicing = near & audible & (clear | inside)
    return Clip(audio, np.select([near & (clarity > CLEAR / 2), voiced], [sharp, pitch], np.nan), voicing.astype(float))
