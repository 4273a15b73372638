"""Which takes without scores are one song, by their tunes."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from mgpvol.alignment.agreement import SURELY_SAME_SONG, similarity
from mgpvol.alignment.melody import Melody
from mgpvol.alignment.warping import find_warp
from mgpvol.audio.pitch import PitchTrack
from mgpvol.score.notes import Score

OUTLINE = 24  # Parts of a tune: so few that they hardly move with the tempo.
LEAST_TRIED = 15  # Pairs, which is all those of six takes. More takes get a try each, so the cost stays linear.
OTHER_SONG, LUCK = 0.55, 0.8  # Another song stays below this similarity, but for so many seconds that fit by luck.


def same_tunes(heard: Sequence[Score], tracks: Sequence[PitchTrack]) -> list[list[int]]:
    """The groups of two or more takes, by index, that sing one tune. `heard` are their transcriptions."""
    outlines = np.array([_outline(score) for score in heard]).reshape(-1, OUTLINE)
    pairs = np.transpose(np.triu_indices(len(heard), 1))
    likeliest = pairs[np.argsort(-(outlines @ outlines.T)[tuple(pairs.T)])]
    song = np.arange(len(heard))
    open_pairs = (pair for pair in likeliest if song[pair[0]] != song[pair[1]])
    for pair in islice(open_pairs, max(LEAST_TRIED, len(heard))):
        shorter, longer = sorted(pair, key=lambda take: heard[take].duration.sum())
        if _sings(Melody.of(tracks[shorter]), heard[longer]):
            song[song == song[pair].max()] = song[pair].min()
    return [np.flatnonzero(song == shared).tolist() for shared in np.flatnonzero(np.bincount(song) > 1)]


def _outline(score: Score) -> np.ndarray:
    """The mean pitch in equal parts of the singing, centred and of unit length, so that a product is a correlation."""
    sung, area = (np.append(0, np.cumsum(values)) for values in (score.duration, score.duration * score.pitch))
    means = np.diff(np.interp(np.linspace(0, sung[-1], OUTLINE + 1), sung, area))
    means -= means.mean()
    return means / (np.linalg.norm(means) or 1)


def _sings(melody: Melody, score: Score) -> bool:
    """Stricter than for a take's own score, since any of many pairs may fit by chance."""
    least = max(SURELY_SAME_SONG, OTHER_SONG + LUCK / melody.voiced_seconds)
    return similarity(score, melody, find_warp(score, melody)) >= least
