"""Silences that no singer makes: dropouts, and the closing of a noise gate.

A voice dies away, into the sound of the room. A dropout cuts it off at any level, and a gate always at the same one.
Levels here are in dB from that of the singing.
"""

from dataclasses import dataclass

import numpy as np

from mgpvol.audio.frames import HOP
from mgpvol.audio.volume import RATE, power_db
from mgpvol.audio.windows import runs

BLOCK = 32  # Samples: 2 ms, in which a cut is complete and a consonant's closure is not.
BLOCK_SECONDS = BLOCK / RATE
SHORTEST = 5  # Blocks. A low voice can be nearly silent for less than this, between its pulses.
EDGE = 3  # Blocks beside a silence that give the level from which it fell.
MIDDLE = (0.3, 0.4, 0.5, 0.6, 0.7)  # Where its depth is sounded, clear of the edges that a codec smears.
LONGEST_CONSONANT = 0.3  # Seconds. A longer silence may be a rest that was edited out.
SPOILT_FRAMES = 2  # On either side of a dropout, the volume's window reaches into it.

SILENT_DB = -45.0  # Stops and pauses get this quiet by themselves,
DEAD_DB = -80.0  # but no room does.
CUT_DB = -15.0  # No voice falls silent from this level within EDGE blocks,
GATE_DB = -25.0  # and few do from this one.
BURST_DB = -12.0  # Few stops are released louder than this.
FAINT_DB = -38.0  # A quiet 16-bit recording rounds to digital silence from below this.
LOUD_DB = -6.0  # No usable gate closes above this, where half of all dropouts start.
FEWEST_CLOSINGS = 4  # Fewer do not tell a gate from dropouts that fell on consonants.


@dataclass(frozen=True, eq=False)
class Silences:
    """A recording's silences. Each array has an entry for each: times in seconds, and levels in dB."""

    start: np.ndarray
    end: np.ndarray
    depth: np.ndarray  # The level inside it.
    before: np.ndarray
    after: np.ndarray

    @classmethod
    def of(cls, samples: np.ndarray, singing_db: float) -> Silences:
        """Those in mono samples at 16 kHz, whose singing has an RMS of `singing_db` re full scale."""
        # Variance, not power, so that a held sample is silent too.
        blocks = samples[: len(samples) // BLOCK * BLOCK].reshape(-1, BLOCK)
        centred = blocks - (blocks @ np.full(BLOCK, 1 / BLOCK, np.float32))[:, None]
        variance = np.einsum("bn,bn->b", centred, centred) / BLOCK  # Several times as fast as `var`.
        level = power_db(variance) - singing_db
        spans = np.array(list(runs(level < SILENT_DB)), int).reshape(-1, 2)
        inside = (spans[:, 0] >= EDGE) & (spans[:, 1] <= len(level) - EDGE)
        first, stop = spans[inside & (spans[:, 1] - spans[:, 0] >= SHORTEST)].T
        edge = np.arange(EDGE)
        middle = first[:, None] + np.outer(stop - first, MIDDLE).astype(int)
        return cls(
            start=first * BLOCK_SECONDS,
            end=stop * BLOCK_SECONDS,
            depth=level[middle].max(axis=1),
            before=level[first[:, None] - 1 - edge].max(axis=1),
            after=level[stop[:, None] + edge].max(axis=1),
        )

    @property
    def brief(self) -> np.ndarray:
        """Which of them are short enough to lie inside a phrase."""
        return self.end - self.start < LONGEST_CONSONANT

    def dropouts(self) -> np.ndarray:
        """(dropouts, 2): the start and end of each, in seconds."""
        cut_off = self.before > CUT_DB
        # A stop's burst is as sudden as a dropout's end, so that edge counts only if loud, and after dead silence.
        within_sound = self.brief & (np.minimum(self.before, self.after) > FAINT_DB)
        unnatural_edge = within_sound | (self.after > BURST_DB)
        return np.c_[self.start, self.end][cut_off | ((self.depth < DEAD_DB) & unnatural_edge)]

    def are_gated(self) -> bool:
        """Whether many silences inside phrases are cuts, and these spare the loud singing."""
        cut = (self.before > GATE_DB) | ((self.depth < DEAD_DB) & (self.before > FAINT_DB))
        closings = self.before[cut & self.brief]
        if len(closings) < max(FEWEST_CLOSINGS, self.brief.sum() / 3):
            return False
        return bool(closings.max() < LOUD_DB)


def spoilt_frames(dropouts: np.ndarray, length: int) -> np.ndarray:
    """For each of `length` frames, whether its measurements reach into one of the (dropouts, 2) spans of seconds."""
    spoilt = np.zeros(length, bool)
    for first, last in np.rint(dropouts / HOP).astype(int):
        spoilt[max(first - SPOILT_FRAMES, 0) : last + SPOILT_FRAMES + 1] = True
    return spoilt
