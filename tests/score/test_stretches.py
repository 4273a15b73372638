"""A long song is exported a stretch at a time, which must not show."""

import numpy as np
import pytest
from performances import perform

import mgpvol
from mgpvol.score import stretches
from mgpvol.score.export import read_expression


@pytest.mark.parametrize("suffix", [".mid", ".ustx"])
def test_short_stretches_give_what_one_does(files, suffix, monkeypatch):
    rng = np.random.default_rng(0)
    duration = rng.choice([0.05, 0.3, 2.5], 40, p=[0.3, 0.6, 0.1])
    onset = np.cumsum(duration + rng.choice([0, 0.2, 3], 40, p=[0.8, 0.15, 0.05])) - duration
    score, times, sung = mgpvol.Score(onset, duration, rng.integers(55, 67, 40)), np.arange(0, onset[-1], 0.003), []
    for seconds in 1000, 0.9:
        monkeypatch.setattr(stretches, "SECONDS", seconds)
        mgpvol.write_performance(perform(score), out := files.new(suffix), seconds=(onset[9] + 0.02, onset[22] + 0.03))
        mgpvol.write_performance(perform(out), out, in_place=True, seconds=(onset[3], onset[33]))  # Keeps that tuning.
        sung.append(read_expression(out, times, None, 11, None).pitch)
    assert len(list(stretches.stretches(score))) > 10 and np.nanstd(sung[0] % 1) > 0.2
    np.testing.assert_allclose(*sung, atol=0.041)
