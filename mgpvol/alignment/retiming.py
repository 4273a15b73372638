"""From the path through a take to new times for its notes. The beat is trusted wherever the singer keeps it."""

from dataclasses import replace

import numpy as np

from mgpvol.alignment.agreement import (
    PASSAGE,
    TOLERANCE,
    evidence_by_lag,
    in_time,
    lateness,
    over_passages,
    voice_in_notes,
)
from mgpvol.alignment.melody import Melody
from mgpvol.alignment.warping import Warp
from mgpvol.score.notes import Score

# Seconds of agreement that following must gain, over a loose tempo and over one that is mostly kept.
WORTH_FOLLOWING, WORTH_LEAVING_THE_BEAT = 0.25, 1.0
SQUEEZED = 1e-4  # The length left to a note for which the recording has no time.


def retimed(score: Score, melody: Melody, warp: Warp, lead: float) -> tuple[Score, list[str]]:
    """The least change of timing that will do: none, a shift, a new tempo, or following the singer where needed."""
    if not (visited := warp.end > warp.start).any():
        return score, []
    pace, shift = _steady_timing(score, melody, warp)
    steady, changes = score, []
    if not in_time(shift + (pace - 1) * score.onset[visited][[0, -1]]).all():
        steady = _placed(score, pace * _edges(score) + shift + lead)
        if abs(moved := (steady.onset - score.onset)[visited][0]) >= TOLERANCE / 2:
            changes.append(f"Moved the score {abs(moved):.2f} s {'later' if moved > 0 else 'earlier'}.")
        if pace != 1:
            changes.append(f"Made the score {abs(pace - 1):.1%} {'longer' if pace > 1 else 'shorter'}.")
    followed = _followed(score, melody, warp, lead)
    straying = abs(followed.onset - steady.onset) > TOLERANCE
    gain = (voice_in_notes(followed, melody, warp.key)[1] - voice_in_notes(steady, melody, warp.key)[1]) * straying
    # Where a singer mostly keeps time, a short stray is more often a wrong note, and the beat says more than the path.
    keeps_time = straying.mean() < 0.25
    if gain.sum() < (WORTH_LEAVING_THE_BEAT if keeps_time else WORTH_FOLLOWING):
        return steady, changes
    if keeps_time:
        share = np.interp(_edges(score), score.onset, (over_passages(score, gain) > WORTH_FOLLOWING / 4) | ~visited)
        followed = _placed(score, share * _edges(followed) + (1 - share) * _edges(steady))
    moves = (followed.onset - score.onset)[visited]
    return followed, [f"Followed the singer's tempo, moving notes by {moves.min():+.2f} to {moves.max():+.2f} s."]


def _steady_timing(score: Score, melody: Melody, warp: Warp) -> tuple[float, float]:
    """The pace and shift for which the singer is heard at pace × written + shift. The pace is 1 if that will do."""
    visited = warp.end > warp.start
    written, heard = score.onset[visited], warp.start[visited]

    def timed(pace: float) -> tuple[Score, float]:
        shift = float(np.median(heard - pace * written))
        return _placed(score, pace * _edges(score) + shift), shift

    pace, span, half = 1.0, written[-1] - written[0], len(written) // 2
    if span > PASSAGE:
        rough = np.median((heard[half:] - heard[:-half]) / (written[half:] - written[:-half]))
        paces = rough + np.linspace(-TOLERANCE, TOLERANCE, 11) / span
        best = max(paces, key=lambda pace: evidence_by_lag(timed(pace)[0], melody, warp.key).sum(axis=0).max())
        pace = best if abs(best - 1) * span > TOLERANCE else 1.0
    placed, shift = timed(pace)
    return pace, shift + lateness(placed, melody, warp.key)


def _followed(score: Score, melody: Melody, warp: Warp, lead: float) -> Score:
    """The notes along the path. Joins that pitch cannot show are spread evenly between those that it can."""
    written, heard = _edges(score), np.c_[warp.start, warp.end].ravel()
    skipped = warp.end == warp.start
    audible = (abs(np.diff(score.pitch)) > 0.5) | (score.onset[1:] - score.offset[:-1] > TOLERANCE)
    anchors = np.r_[True, np.repeat(audible | skipped[1:] | skipped[:-1], 2), True]
    edges = np.where(anchors, heard, np.interp(written, written[anchors], heard[anchors]))
    edges += lateness(_placed(score, edges), melody, warp.key) + lead
    return _placed(score, edges)


def _edges(score: Score) -> np.ndarray:
    """Each note's onset and then its offset."""
    return np.c_[score.onset, score.offset].ravel()


def _placed(score: Score, edges: np.ndarray) -> Score:
    """The same notes at new times, of which none is negative, overlaps the next or is left without a length."""
    floor = (np.arange(len(edges)) + 1) // 2 * SQUEEZED
    edges = np.maximum.accumulate(np.maximum(edges - floor, 0)) + floor
    return replace(score, onset=edges[::2], duration=edges[1::2] - edges[::2])
