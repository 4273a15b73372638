"""Whether the lyrics are on the right notes. Consonants show as dips in the volume, deeper for some than for others."""

import numpy as np

from mgpvol.alignment.viterbi import cheapest_states
from mgpvol.audio.frames import frame_bounds
from mgpvol.audio.windows import runs, windows
from mgpvol.score.lyrics import CONSONANTS, UNKNOWN, sound_classes
from mgpvol.score.notes import Score

# Medians over the training singers. Only their order and rough spacing matter.
USUAL_DIP_DB = {
    "none": 3,
    "glide": 4,
    "nasal": 7,
    "liquid": 9,
    "voiced stop": 16,
    "voiced fricative": 16,
    "sibilant": 17,
    "weak fricative": 18,
    "voiceless affricate": 28,
    "voiceless stop": 30,
}
# Frames from a note's onset. Its consonant comes before the beat.
VOWEL_BEFORE, CONSONANT, VOWEL_AFTER = (-25, -6), (-12, 3), (0, 15)
JOINED = 0.05  # Seconds. After a longer gap, the dip is the rest's.
FEWEST_JOINS = 12  # Fewer can disagree by chance.
LEAST_VARIETY_DB = 2.0  # Where dips differ by less, expected or heard, they say nothing.
CORRELATION = 0.8  # Of usual dips with heard ones, when the lyrics are right,
USUAL_VARIETY_DB = 10.0  # and less for lyrics whose usual dips have a smaller standard deviation than this.
SHIFTS = (-2, -1, 1, 2)  # Notes by which lyrics slip, as when a melisma is not marked.
MOSTLY_WRONG = 2 / 3  # Beyond this share of the notes, the rest is likely to fit by luck.
DOUBT_COST = 7.0  # Squared error that it takes to doubt the lyrics. No training take is doubted at 5.


def misplaced_lyrics(score: Score, level: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """For each note, whether it is in a passage whose lyrics predict the dips worse than no lyrics would.

    `level` is the volume in dB every 10 ms, on the score's time, or NaN. `heard` marks the notes to judge by.
    """
    misplaced = np.zeros(len(score), bool)
    if not any(score.lyric):
        return misplaced
    usual, dips = _usual_dips(score), _heard_dips(score, level)
    joined = np.r_[False, score.onset[1:] - score.offset[:-1] < JOINED]
    joins = np.flatnonzero(joined & heard & np.isfinite(usual) & np.isfinite(dips))
    dips = dips[joins]
    if len(joins) < FEWEST_JOINS or min(dips.std(), usual[joins].std()) < LEAST_VARIETY_DB:
        return misplaced
    # The rival accounts are the lyrics as written, no lyrics, and the lyrics on neighbouring notes.
    correlation = CORRELATION * min(usual[joins].std() / USUAL_VARIETY_DB, 1)
    expected = np.nan_to_num(correlation * _standardised(usual, usual[joins]))
    rivals = np.column_stack([expected, 0 * expected, *(np.roll(expected, shift) for shift in SHIFTS)])
    errors = (_standardised(dips, dips)[:, None] - rivals[joins]) ** 2
    costs = errors.copy()
    costs[[0, -1], 1:] += DOUBT_COST / 2  # Doubt that runs from end to end has its price too.
    bounds = np.r_[0, joins[1:], len(score)]
    for first, stop in runs(cheapest_states(costs, DOUBT_COST) > 0):
        as_written, without = errors[first:stop, :2].sum(axis=0)
        misplaced[bounds[first] : bounds[stop]] = as_written > without
    return misplaced | (misplaced.mean() > MOSTLY_WRONG)


def _usual_dips(score: Score) -> np.ndarray:
    """The dB by which the volume should dip into each note, from the consonants on both sides; NaN if unknown."""
    sounds, depth = sound_classes(score), np.array([USUAL_DIP_DB[name] for name in CONSONANTS])
    coda_before = np.r_[0, np.maximum(sounds.coda[:-1], 0)]
    return np.where(sounds.consonant == UNKNOWN, np.nan, np.maximum(depth[sounds.consonant], depth[coda_before]))


def _heard_dips(score: Score, level: np.ndarray) -> np.ndarray:
    """The dB by which the volume dips into each note, below the softer of the two vowels."""
    onsets = np.minimum(frame_bounds(score)[0], len(level) - 1)
    before, inside, after = (windows(level, *span)[onsets] for span in (VOWEL_BEFORE, CONSONANT, VOWEL_AFTER))
    vowel = np.minimum(before.max(axis=1), after.max(axis=1))
    return np.maximum(vowel - inside.min(axis=1), 0)


def _standardised(dips: np.ndarray, among: np.ndarray) -> np.ndarray:
    """As z-scores of their square roots, since deep dips vary more."""
    return (np.sqrt(dips) - np.sqrt(among).mean()) / np.sqrt(among).std()
