"""Performances that are made by hand, so that exports can be tested without a model."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

import mgpvol
from mgpvol.audio.frames import Frames
from mgpvol.singing.targets.pitch import Pitch
from mgpvol.singing.targets.volume import Volume


def perform(source, part=None, targets=("volume", "pitch")):
    """Swells, glides that come early, and a wide vibrato. `source` is a score or its file."""
    is_file = not isinstance(source, mgpvol.Score)
    score = mgpvol.read_score(source, part) if is_file else source
    frames = Frames.of(score)
    times = np.arange(frames.number[-1] + 1) / 100
    written = np.full(len(times), np.nan)
    written[frames.number] = score.pitch[frames.note]
    early = score.pitch[np.maximum(np.searchsorted(score.onset, times + 0.02) - 1, 0)]
    sung = gaussian_filter1d(early, 3) + 0.4 * np.sin(2 * np.pi * 5.5 * times)
    curves = {Volume(): 5 * np.sin(3 * times) + 0 * written, Pitch(): 100 * (sung - written)}
    wanted = {target: values for target, values in curves.items() if target.name in targets}
    return mgpvol.Performance(score, wanted, source if is_file else None)


def pitch_of(performance, times=None):
    """Its MIDI pitch on its frames, or on a line between them."""
    pitch = 69 + 12 * np.log2(performance.hertz / 440)
    return pitch if times is None else np.interp(times, performance.times, pitch)


def worst_cents(pitch, wanted):
    """The furthest that two pitches are apart where both sound, which must be at most of the wanted one's times."""
    both = np.isfinite(pitch - wanted)
    assert both.sum() > 0.95 * np.isfinite(wanted).sum() > 0
    return 100 * np.abs(pitch - wanted)[both].max()
