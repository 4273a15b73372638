"""Where a take and its score part company: another tune in place of the notes, or singing where there are none."""

import numpy as np

from mgpvol.alignment.agreement import over_passages, voice_near_notes
from mgpvol.alignment.melody import Melody, pitch_class
from mgpvol.alignment.viterbi import cheapest_states
from mgpvol.alignment.warping import DRIFT_COST, Warp
from mgpvol.audio.frames import HOP, frame_bounds
from mgpvol.audio.windows import runs
from mgpvol.score.notes import Score

Span = tuple[float, float]  # A start and an end, in seconds of the recording.

SAME_TUNE = 0.62  # Fit for each second of voice. Amateurs get about 0.72, and another tune, once bent, about 0.45.
WORSE_THAN_USUAL = 0.15  # An accurate singer's passages all come nearer than this to their better ones.
JUMP = 0.3  # Seconds of fit for skipping notes: too little to be a change of tune by itself.
SPILL, MOST_IN_A_REST = 0.1, 0.3  # Seconds of voice that any rest holds, and the most fit that more of it can lose.
TURN_COST = 0.4  # Seconds of fit that it takes to believe in a change of tune. A wrong note or two lose less.
RETURN_COST = 0.5  # And to believe in a second stretch of the score's, as a few notes of any tune fit by luck.
LONGEST_BREATH = 0.5  # Seconds. Singing with shorter gaps is one passage.
SHORTEST_PASSAGE = 1.0  # Seconds of voice. Less may be a cough, or a slide off a note.
SAME_NOTE = 1.5  # Semitones. Within this of the note before, vibrato included, the singer is only holding on.


def other_tunes(score: Score, melody: Melody, warp: Warp) -> list[Span]:
    """The stretches of a take in which the path fits no better than it would fit any tune."""
    visited = np.flatnonzero(warp.visited)
    if not len(visited):
        return []
    notes, start, end = score.select(visited), warp.start[visited], warp.end[visited]
    # The take is cut into gaps and notes by turns.
    edges = np.r_[0, np.c_[start, end].ravel(), melody.end]
    voice = melody.voiced(edges[:-1], edges[1:])
    fit = _fit(notes, melody, start, end, warp.key)
    passages = over_passages(notes, fit) / np.maximum(over_passages(notes, voice[1::2]), melody.hop)
    least = max(SAME_TUNE, np.percentile(passages, 80) - WORSE_THAN_USUAL)
    jumps = np.diff(visited, prepend=-1, append=len(score)) > 1
    surplus = np.empty(len(voice))
    surplus[1::2] = fit - least * voice[1::2]
    # A path through another tune waits in the rests for a phrase that fits. One remark in a rest is no change of tune.
    in_rests = np.clip(least * (voice[::2] - SPILL), 0, MOST_IN_A_REST)
    surplus[::2] = -np.where(jumps, least * voice[::2] + JUMP, in_rests)
    # A stretch takes in the gaps on both sides, where the path may have waited through more of that tune.
    return [(edges[first // 2 * 2], edges[stop // 2 * 2 + 1]) for first, stop in runs(_straying(surplus))]


def _fit(notes: Score, melody: Melody, start: np.ndarray, end: np.ndarray, key: float) -> np.ndarray:
    """For each note at these times, the seconds of voice on or near its pitch, less a price for bending its length."""
    on_pitch = melody.agreement(start, end, pitch_class(notes.pitch + key))
    near_pitch = voice_near_notes(start, end, notes.pitch, melody)
    pace = np.median((end - start) / notes.duration)
    return (on_pitch + near_pitch) / 2 - DRIFT_COST * abs(end - start - pace * notes.duration)


def _straying(surplus: np.ndarray) -> np.ndarray:
    """Which pieces of a take are another tune, given the seconds by which each fits better than another tune would."""
    straying = cheapest_states(np.c_[-surplus, 0 * surplus], TURN_COST) == 1
    followed = [slice(first, stop) for first, stop in runs(~straying)]
    for stretch in sorted(followed, key=lambda stretch: surplus[stretch].sum())[:-1]:
        straying[stretch] = surplus[stretch].sum() < RETURN_COST
    return straying


def unscored_singing(score: Score, singing: np.ndarray) -> list[Span]:
    """The passages that lie in the score's rests. `singing` is the MIDI pitch every 10 ms, NaN where there is none."""
    first, stop = frame_bounds(score)
    frames = np.flatnonzero(~np.isnan(singing))
    latest_note = np.searchsorted(first, frames, "right") - 1
    begun = latest_note >= 0
    in_rest = ~begun | (frames >= stop[latest_note])
    held_on = begun & (abs(singing[frames] - score.pitch[latest_note]) < SAME_NOTE)
    frames, is_new = frames[in_rest], ~held_on[in_rest]
    breaths = np.flatnonzero(np.diff(frames) * HOP > LONGEST_BREATH) + 1
    return [
        (passage[0] * HOP, (passage[-1] + 1) * HOP)
        for passage, new in zip(np.split(frames, breaths), np.split(is_new, breaths), strict=True)
        if new.sum() * HOP >= SHORTEST_PASSAGE
    ]
