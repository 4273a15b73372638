"""New voices from recorded ones: a recording's words and timbre, spoken or sung at a pitch that is known exactly."""

import numpy as np
import torch
from scipy.interpolate import PchipInterpolator
from scipy.ndimage import binary_dilation, gaussian_filter1d

from mgpvol.backbone.pitch import to_hertz
from mgpvol.backbone.voice import pulse_train, wander
from spice.harmonic.contour import Contour
from spice.harmonic.spectrum import HOP
from spice.training.clip import Clip, exact_clip, measured_clip
from spice.training.synthesis import roughened
from spice.units import RATE, speed

SIZE, STEP = 512, 128  # Of the short-time spectra: 32 ms follows a consonant.
SUNG_CENTRES, SPOKEN_CENTRES = (41, 68), (38, 60)  # The new median pitch: from a low man's to a high woman's.
PITCH_LIMITS = (29, 92)
FURTHEST_MOVE = 14  # Semitones. Further than this, the timbre no longer suits the pitch.
FORMANT_SHARE = 0.2  # Formants move by about this share of the pitch's move, as between men and women.
STRETCH = (0.8, 1.3)  # Of the contour about its median.
MOST_JITTER, JITTER_SPACING = 0.2, RATE / 100  # Semitones, and samples between turns.
BREATH_CORNER = (1500, 8000)  # Hz at which breath is as strong as the harmonics.
TRAILING_SHARE = 0.5  # Of clips. Real cords go on vibrating, faintly, for a frame more than is heard as voiced.


def revoiced(audio: np.ndarray, pitch: np.ndarray, voiced: np.ndarray, rng: np.random.Generator) -> Clip:
    """Drive the recording's spectral envelope with new pulses. `pitch` and `voiced`, every `HOP` samples, may be rough.

    At least two frames must be voiced.
    """
    is_speech = Contour(pitch, 1.0 * voiced).spoken[voiced].mean() > 0.5
    usual = float(np.median(pitch[voiced]))
    centre = rng.uniform(*(SPOKEN_CENTRES if is_speech else SUNG_CENTRES))
    move = np.clip(centre - usual, -FURTHEST_MOVE, FURTHEST_MOVE)
    new_pitch = usual + move + rng.uniform(*STRETCH) * (_every_sample(pitch, voiced, len(audio)) - usual)
    new_pitch += rng.uniform(0, MOST_JITTER) * wander(len(audio), JITTER_SPACING, rng)
    new_pitch = np.clip(new_pitch, *PITCH_LIMITS)
    if rng.random() < TRAILING_SHARE:
        voiced = binary_dilation(voiced)

    source = _source(*roughened(to_hertz(new_pitch), is_speech, rng), voiced, rng)
    envelope = _envelope(audio, float(to_hertz(usual)), speed(FORMANT_SHARE * move + rng.normal(0, 1)))
    sound = torch.istft(torch.from_numpy(source * envelope), SIZE, STEP, window=_window(), length=len(audio))
    return (exact_clip if is_speech else measured_clip)(sound.numpy(), new_pitch[::HOP], voiced)


def _every_sample(pitch: np.ndarray, voiced: np.ndarray, count: int) -> np.ndarray:
    """A smooth line through the voiced frames, level beyond the first and the last."""
    centres = np.flatnonzero(voiced) * HOP
    return PchipInterpolator(centres, pitch[voiced])(np.clip(np.arange(count), centres[0], centres[-1]))


def _source(hertz: np.ndarray, gain: np.ndarray, voiced: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(bins, steps) spectra of a flat sound: breathy pulses where voiced, and noise elsewhere."""
    pulses = gain * pulse_train(hertz, RATE)
    pulsing = np.interp(np.arange(0, len(hertz) + 1, STEP) / HOP, np.arange(len(voiced)), voiced) > 0.5
    breathiness = np.square(np.fft.rfftfreq(SIZE, 1 / RATE) / rng.uniform(*BREATH_CORNER))[:, None] + 1e-3
    share = pulsing / (1 + breathiness)  # Of the power, that is periodic.
    mixed = np.sqrt(share) * _spectra(pulses / pulses.std())
    mixed += np.sqrt(1 - share) * _spectra(rng.standard_normal(len(hertz)))
    return mixed.astype(np.complex64)


def _envelope(audio: np.ndarray, hertz: float, formant_ratio: float) -> np.ndarray:
    """(bins, steps) amplitudes, blurred until harmonics `hertz` apart merge, and moved up by `formant_ratio`."""
    power = gaussian_filter1d(np.abs(_spectra(audio)) ** 2, 0.55 * hertz * SIZE / RATE, axis=0)
    bins = np.minimum(np.rint(np.arange(len(power)) / formant_ratio).astype(int), len(power) - 1)
    return np.sqrt(power[bins] / SIZE)


def _spectra(audio: np.ndarray) -> np.ndarray:
    samples = torch.from_numpy(audio.astype(np.float32))
    return torch.stft(samples, SIZE, STEP, window=_window(), return_complex=True).numpy()


def _window() -> torch.Tensor:
    return torch.hann_window(SIZE, dtype=torch.float32)
