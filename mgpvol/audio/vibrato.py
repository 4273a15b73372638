"""The vibrato of one note. Exports and analysis share this measure."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mgpvol.audio.frames import HOP
from mgpvol.audio.windows import runs

SLOWEST_HZ, FASTEST_HZ = 3.5, 9.0  # Slower is a wobble or an ornament, and faster is a tremor.
LEAST_CENTS = 8.0  # A smaller swing is not heard as vibrato.
FEWEST_SWINGS = 4  # Half cycles. Two whole cycles are the least that show a rate.
LEAST_TOTAL_CENTS = 120.0  # Of all the swings. The narrower a vibrato, the more cycles it takes to tell it from chance.
ODD_SWING = 0.25  # The share by which a swing's length may differ from the median's.
MOST_IRREGULARITY = 0.15  # The cycles' standard deviation over their mean length. Chance wandering has more.
ESTABLISHED = 0.7  # Of the upper quartile of the swings. Smaller ones are still growing, or dying away.
LULL = 0.3  # Of the same. A smaller swing ends a run, and so parts a glide's overshoot from the vibrato after it.
SLIP_CENTS = 400.0  # Further than this from the note's median is a glide, or the tracker's slip.
SETTLED_DEVIATIONS, SETTLED_CENTS = 2.0, 10.0  # A glide ends within this many median deviations, and cents, of it.
JITTER_FRAMES, DRIFT_FRAMES = 1.2, 10.0  # Standard deviations of the two Gaussians whose difference is the band-pass.
USUAL_HZ = 5.5
SHORTEST = 0.3  # Seconds of voice. Less has no room for two cycles and a glide.


@dataclass(frozen=True)
class Vibrato:
    """`rate` in Hz; `extent` in cents, which is the amplitude once it is established, or half the swing from peak to
    trough; and `delay`, the seconds from the note's onset until it reaches half that extent."""

    rate: float
    extent: float
    delay: float


def measure_vibrato(cents: np.ndarray) -> Vibrato | None:
    """The strongest unbroken run of regular cycles in a note, or None if there are fewer than two.

    `cents` is the note's pitch every 10 ms from its onset, from any origin, and NaN where there is no voice.
    """
    if np.isfinite(cents).sum() * HOP < SHORTEST:
        return None
    crossings, heights = _swings(vibrato_wave(cents))
    seconds = np.diff(crossings)
    plausible = (heights > LEAST_CENTS) & lasts_a_swing(seconds)
    if plausible.sum() < FEWEST_SWINGS:
        return None
    plausible &= heights > LULL * np.quantile(heights[plausible], 0.75)
    long_runs = [slice(first, stop) for first, stop in runs(plausible) if stop - first >= FEWEST_SWINGS]
    if not long_runs:
        return None
    run = max(long_runs, key=lambda run: heights[run].sum())
    return _vibrato_of(crossings[run], seconds[run], heights[run])


def lasts_a_swing(seconds: np.ndarray) -> np.ndarray:
    """Whether half a cycle may take so long. One may be lopsided, so its limits are looser than those of the rate."""
    return (seconds > 0.4 / FASTEST_HZ) & (seconds < 0.6 / SLOWEST_HZ)


def vibrato_wave(cents: np.ndarray) -> np.ndarray:
    """A note's pitch between about 2 and 15 Hz, in cents: 0 in the glides at its edges, and where there is no voice."""
    wave, held = np.zeros(len(cents)), _held_frames(cents)
    if not len(held):
        return wave
    span = np.arange(held[0], held[-1] + 1)
    wave[span] = band_passed(np.interp(span, held, cents[held]))
    return np.where(np.isnan(cents), 0.0, wave)


def band_passed(cents: np.ndarray) -> np.ndarray:
    """An unbroken contour without its jitter and its drift. A vibrato of the usual rate keeps its extent."""
    smooth = gaussian_filter1d(cents, JITTER_FRAMES, mode="nearest")
    drift = gaussian_filter1d(cents, DRIFT_FRAMES, mode="reflect")
    return (smooth - drift) / _gain(USUAL_HZ)


def _held_frames(cents: np.ndarray) -> np.ndarray:
    """The voiced frames from the voice's arrival at the note until it leaves."""
    voiced = np.flatnonzero(~np.isnan(cents))
    if not len(voiced):
        return voiced
    distance = abs(cents[voiced] - np.median(cents[voiced]))
    settled = voiced[distance <= SETTLED_DEVIATIONS * np.median(distance) + SETTLED_CENTS]
    return voiced[(voiced >= settled[0]) & (voiced <= settled[-1]) & (distance < SLIP_CENTS)]


def _swings(wave: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The seconds at which the wave crosses zero, and the amplitude of the half cycle after each but the last."""
    before = np.flatnonzero(np.diff(wave > 0))
    crossings = before + wave[before] / (wave[before] - wave[before + 1])
    areas = np.diff(np.cumsum(abs(wave))[before])
    # A sine's mean height is 2/π of its peak, and is less swayed by jitter.
    return crossings * HOP, np.pi / 2 * areas / np.maximum(np.diff(crossings), 1)


def _vibrato_of(starts: np.ndarray, seconds: np.ndarray, heights: np.ndarray) -> Vibrato | None:
    """From a run of half cycles, unless it is too irregular."""
    full = np.quantile(heights, 0.75)
    # The swings at either end may still be faint, or be part of a glide.
    typical = np.flatnonzero((heights > full / 2) & (abs(seconds / np.median(seconds) - 1) < ODD_SWING))
    if len(typical) < FEWEST_SWINGS - 1 or heights.sum() < LEAST_TOTAL_CENTS:
        return None
    steady = seconds[typical[0] : typical[-1] + 1]
    cycles = steady[:-1] + steady[1:]
    rate = 1 / cycles.mean()
    if cycles.std() > MOST_IRREGULARITY * cycles.mean() or not SLOWEST_HZ <= rate <= FASTEST_HZ:
        return None
    extent = np.median(heights[heights > ESTABLISHED * full])
    delay = starts[np.argmax(heights > extent / 2)]
    return Vibrato(float(rate), float(extent * _gain(USUAL_HZ) / _gain(rate)), float(delay))


def _gain(hertz: float) -> float:
    """The share of a sine that the band-pass lets through."""
    smooth, drift = np.exp(-2 * (np.pi * hertz * HOP * np.array([JITTER_FRAMES, DRIFT_FRAMES])) ** 2)
    return smooth - drift
