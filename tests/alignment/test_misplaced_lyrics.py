from dataclasses import replace

import numpy as np
import pytest

from mgpvol.alignment.lyrics import misplaced_lyrics
from mgpvol.audio.synthetic import SyntheticSinger, random_tune


def misplaced(seed, change, phrases=16):
    rng = np.random.default_rng(seed)
    level = SyntheticSinger().loudness(score := random_tune(rng, phrases), rng)
    return misplaced_lyrics(replace(score, lyric=change(list(score.lyric))), level, np.ones(len(score), bool))


@pytest.mark.parametrize("seed", range(5))
def test_right_lyrics_stay(seed):
    assert not misplaced(seed, list).any()


@pytest.mark.parametrize("shift", [-1, 1, 2, 9])
def test_shifted_or_unrelated_lyrics_are_found(shift):
    assert misplaced(0, lambda lyric: np.roll(lyric, shift).tolist()).mean() > 0.9


def test_lyrics_that_slip_part_way_are_kept_until_then():
    found = misplaced(1, lambda lyric: lyric[:50] + lyric[49:-1])
    assert not found[:46].any() and found[55:].all()


def test_too_few_or_too_even_lyrics_are_not_judged():
    assert not misplaced(0, lambda lyric: lyric[::-1], phrases=2).any()
    assert not misplaced(0, lambda lyric: ["la"] * len(lyric)).any()
