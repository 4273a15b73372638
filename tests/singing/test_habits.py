from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from mgpvol import Score
from mgpvol.alignment.takes import Take
from mgpvol.api.plan import Plan
from mgpvol.audio.frames import Frames
from mgpvol.singing.habits.summary import Habits
from mgpvol.singing.targets.choice import chosen_targets


def track_of(frequency, voiced):
    return SimpleNamespace(times=np.arange(len(voiced)) / 100, frequency=frequency, voiced=voiced)


def test_neither_key_nor_gain_changes_what_is_kept(takes_folder):
    takes = Plan.of(target="pitch").read(takes_folder)
    moved = [
        replace(
            take,
            score=replace(take.score, pitch=take.score.pitch + 12),
            level=take.level - 16,
            track=track_of(2 * take.track.frequency, take.track.voiced),
        )
        for take in takes
    ]
    before, after = Habits.of(takes), Habits.of(moved)
    np.testing.assert_allclose(after.manner, before.manner, atol=0.01)
    assert len(before.figures) > 12
    for name, values in before.figures.items():
        np.testing.assert_allclose(after.figures[name], values, atol=0.01)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("frames", [5, 30, 400])
@pytest.mark.parametrize(("share_voiced", "wandering"), [(0, 0), (0.5, 3), (0.97, 0.5), (1, 0)])
def test_no_take_is_so_odd_that_it_stops_a_fit(frames, share_voiced, wandering):
    rng = np.random.default_rng(frames)
    track = track_of(220 * 2 ** (wandering * rng.normal(size=frames) / 12), rng.random(frames) < share_voiced)
    level = -20 + 5 * wandering * rng.normal(size=frames)
    score = Score([0, 0.001, 0.02], [0.001, 0.004, frames / 100], [57, 90, 57])
    inside = Frames.of(score).only(Frames.of(score).number < frames)
    take = Take("odd", None, score, inside, {"loudness": level}, level, track, "song", "written")
    habits = Habits.of([take], chosen_targets("loudness"))
    assert all(np.isfinite(values).all() for values in habits.figures.values())
    assert habits.manner is None or np.isfinite(habits.manner).all()
