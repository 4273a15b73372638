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
WORTH_FOLLOWING_A_PASSAGE = WORTH_FOLLOWING / 4  # Once the take as a whole has earned it.
MOSTLY_IN_TIME = 0.25  # The share of notes that may stray from the beat in a take that keeps time.
PACES_TRIED = 11  # They move the last note in steps of 20 ms, the path's own.
AUDIBLE_STEP = 0.5  # Semitones. Across less, pitch does not show where a note begins.
SQUEEZED = 1e-4  # The seconds left to a note for which the recording has no time.


def retimed(score: Score, melody: Melody, warp: Warp, lead: float) -> tuple[Score, list[str]]:
    """The least change of timing that will do: none, a shift, a new tempo, or following the singer where needed.

    Returns the score, with moved notes `lead` seconds after the singer's changes of pitch, and what was changed.
    """
    if not warp.visited.any():
        return score, []
    steady, changes = _steady(score, melody, warp, lead)
    followed = _followed(score, melody, warp, lead)
    straying = abs(followed.onset - steady.onset) > TOLERANCE
    _, agreement_followed = voice_in_notes(followed, melody, warp.key)
    _, agreement_steady = voice_in_notes(steady, melody, warp.key)
    gain = (agreement_followed - agreement_steady) * straying
    # Where a singer mostly keeps time, a short stray is more often a wrong note, and the beat says more than the path.
    keeps_time = straying.mean() < MOSTLY_IN_TIME
    if gain.sum() < (WORTH_LEAVING_THE_BEAT if keeps_time else WORTH_FOLLOWING):
        return steady, changes
    if keeps_time:
        worth_following = (over_passages(score, gain) > WORTH_FOLLOWING_A_PASSAGE) | ~warp.visited
        share = np.interp(_edges(score), score.onset, worth_following)
        followed = _placed(score, share * _edges(followed) + (1 - share) * _edges(steady))
    moves = (followed.onset - score.onset)[warp.visited]
    return followed, [f"Followed the singer's tempo, moving notes by {moves.min():+.2f} to {moves.max():+.2f} s."]


def _steady(score: Score, melody: Melody, warp: Warp, lead: float) -> tuple[Score, list[str]]:
    """The score at the singer's start and steady tempo, and what that changed."""
    pace, shift = _steady_timing(score, melody, warp)
    first_and_last = score.onset[warp.visited][[0, -1]]
    if in_time(shift + (pace - 1) * first_and_last).all():
        return score, []
    steady, changes = _placed(score, pace * _edges(score) + shift + lead), []
    moved = (steady.onset - score.onset)[warp.visited][0]
    if abs(moved) >= TOLERANCE / 2:
        changes.append(f"Moved the score {abs(moved):.2f} s {'later' if moved > 0 else 'earlier'}.")
    if pace != 1:
        changes.append(f"Made the score {abs(pace - 1):.1%} {'longer' if pace > 1 else 'shorter'}.")
    return steady, changes


def _steady_timing(score: Score, melody: Melody, warp: Warp) -> tuple[float, float]:
    """The pace and shift for which the singer is heard at pace × written + shift. The pace is 1 if that will do."""
    written, heard = score.onset[warp.visited], warp.start[warp.visited]

    def shift_at(pace: float) -> float:
        return float(np.median(heard - pace * written))

    def placed_at(pace: float) -> Score:
        return _placed(score, pace * _edges(score) + shift_at(pace))

    def evidence_at(pace: float) -> float:
        return evidence_by_lag(placed_at(pace), melody, warp.key).sum(axis=0).max()

    pace, span, half = 1.0, written[-1] - written[0], len(written) // 2
    if span > PASSAGE:
        # The median slope between notes half a take apart, which a few misplaced notes do not move.
        rough = np.median((heard[half:] - heard[:-half]) / (written[half:] - written[:-half]))
        best = max(rough + np.linspace(-TOLERANCE, TOLERANCE, PACES_TRIED) / span, key=evidence_at)
        pace = best if abs(best - 1) * span > TOLERANCE else 1.0
    return pace, shift_at(pace) + lateness(placed_at(pace), melody, warp.key)


def _followed(score: Score, melody: Melody, warp: Warp, lead: float) -> Score:
    """The notes along the path. Joins that pitch cannot show are spread evenly between those that it can."""
    written, heard = _edges(score), np.c_[warp.start, warp.end].ravel()
    steps = abs(np.diff(score.pitch)) > AUDIBLE_STEP
    rests = score.onset[1:] - score.offset[:-1] > TOLERANCE
    beside_a_jump = ~(warp.visited[1:] & warp.visited[:-1])
    anchors = np.r_[True, np.repeat(steps | rests | beside_a_jump, 2), True]  # A join is two edges.
    edges = np.where(anchors, heard, np.interp(written, written[anchors], heard[anchors]))
    edges += lateness(_placed(score, edges), melody, warp.key) + lead
    return _placed(score, edges)


def _edges(score: Score) -> np.ndarray:
    """Each note's onset and then its offset."""
    return np.c_[score.onset, score.offset].ravel()


def _placed(score: Score, edges: np.ndarray) -> Score:
    """The same notes at new times, of which none is negative, overlaps the next or is left without a length."""
    notes_ended = (np.arange(len(edges)) + 1) // 2
    floor = notes_ended * SQUEEZED
    edges = np.maximum.accumulate(np.maximum(edges - floor, 0)) + floor
    return replace(score, onset=edges[::2], duration=edges[1::2] - edges[::2])
