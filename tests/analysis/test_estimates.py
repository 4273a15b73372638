import numpy as np
import pytest
from scipy import stats

from mgpvol.analysis.estimates import Estimate

FIRST, SECOND = np.array([5.1, 6.3, 5.8, 4.9]), np.array([7.0, 6.1, 8.2])


def test_intervals_are_students():
    one, difference = Estimate.of(FIRST, (0, np.inf)), Estimate.of_difference(FIRST, SECOND)
    assert (one.low, one.high) == pytest.approx(stats.ttest_1samp(FIRST, 0).confidence_interval(0.9))
    assert (difference.low, difference.high) == pytest.approx(stats.ttest_ind(FIRST, SECOND).confidence_interval(0.9))


def test_an_interval_keeps_within_what_is_possible():
    share = Estimate.of(np.array([20.0, 90.0]), (0, 100))
    assert (share.low, share.value, share.high) == (0, 55, 100)


def test_one_song_gives_no_interval_and_no_difference():
    assert np.isnan(Estimate.of(FIRST[:1], (0, np.inf)).low)
    assert not Estimate.of_difference(FIRST[:1] - 50, SECOND).excludes_zero
