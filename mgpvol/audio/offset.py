"""A DC offset, which a cheap interface adds to every sample, and which would count as volume in every pause."""

import numpy as np

BLOCK = 512  # Samples: 32 ms at 16 kHz, over which a voice's weighted mean is close to 0.
STRETCH = 64  # Blocks that share one estimate: 2 s, which follows an offset that drifts.
STANDS_OUT = 3.0  # An offset is this many times the scatter of the blocks' means. Less is rumble, or chance.

_WINDOW = (np.hanning(BLOCK) / np.hanning(BLOCK).sum()).astype(np.float32)


def without_offset(samples: np.ndarray) -> np.ndarray:
    """Mono samples at 16 kHz less their offset: the very same array if they have none. Digital silence stays silent."""
    blocks = samples[: len(samples) // BLOCK * BLOCK].reshape(-1, BLOCK)
    sounding = np.flatnonzero(blocks.any(axis=1))
    if len(sounding) < STRETCH // 4:
        return samples
    means = (blocks @ _WINDOW)[sounding]
    stretches = np.array_split(np.arange(len(sounding)), max(len(sounding) // STRETCH, 1))
    offsets = np.array([np.median(means[stretch]) for stretch in stretches])
    scatter = np.median(abs(np.diff(means)))
    if abs(offsets).max() <= STANDS_OUT * scatter:
        return samples
    centres = [BLOCK * (sounding[stretch].mean() + 0.5) for stretch in stretches]
    offset = np.interp(np.arange(len(samples)), centres, offsets).astype(samples.dtype)
    zero = samples == 0
    silent = zero & (np.roll(zero, 1) | np.roll(zero, -1))  # A lone zero is a wave passing through.
    return np.where(silent, samples, samples - offset)
