import numpy as np
import pytest

import mgpvol
from mgpvol.audio.synthetic import SyntheticSinger, random_tune


@pytest.fixture(scope="module")
def comparison(singer, unseen, tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("level"), np.random.default_rng(5)
    for k in range(3):
        SyntheticSinger(per_semitone=-0.25, fade=0).record(random_tune(rng, 3), folder / f"{k}.wav", rng)
    return mgpvol.compare({"level": mgpvol.fit(folder, sweeps=24), "rising": singer}, unseen)


def test_the_planted_habits_are_found(comparison):
    level, rising = comparison.profiles.values()
    assert (level.per_octave[1], rising.per_octave[1]) == pytest.approx((-3, 7.2), abs=1.2)
    assert level.per_octave[0] < level.per_octave[1] < level.per_octave[2]
    assert rising.release[2, -5] < level.release[0, -5]
    assert rising.time_scales[1].sum() == pytest.approx(1, abs=0.1)


def test_a_take_goes_to_its_singer(comparison):
    assert comparison.best("unseen") == "rising"


def test_unlike_quantities_are_refused(singer, takes_folder):
    linear = mgpvol.fit(takes_folder, scale="linear", sweeps=2, align=False)
    with pytest.raises(mgpvol.InputError, match="b: its volume is in × median, and a's in dB"):
        mgpvol.compare({"a": singer, "b": linear})
