from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import norm

import mgpvol
from mgpvol import plots
from mgpvol.analysis.evaluation import Scores, split_takes
from mgpvol.mixture.predictive import Predictive


def test_the_scores_of_a_true_normal_are_the_known_ones():
    truth = norm.ppf((np.arange(20_000) + 0.5) / 20_000, scale=2)
    scores = Scores.of([Predictive(*(np.full((20_000, 1), value) for value in (1.0, 0.0, 2.0)))], [truth])
    crps = 2 * 2 * norm.pdf(norm.ppf(np.arange(1, 20) / 20)).mean()
    assert (scores.rmse, scores.crps, scores.coverage) == pytest.approx((2, crps, 0.9), abs=2e-3)
    assert scores.log_density == pytest.approx(-norm.entropy(scale=2), abs=1e-3)


def test_no_split_trains_on_what_it_holds_out(takes):
    folds = split_takes(takes, "songs")
    assert [take for _, held_out in folds for take in held_out] == takes
    assert all(len(training) == 2 and held_out[0] not in training for training, held_out in folds)
    ((training, held_out),) = split_takes(takes, "paper")
    for take, early, late in zip(takes, training, held_out, strict=True):
        np.testing.assert_array_equal(np.r_[early.values, late.values], take.values)
        assert early.frames.note.max() + 1 == late.frames.note.min() == round(0.6 * len(take.score))
    with pytest.raises(mgpvol.InputError, match="one song"):
        split_takes(takes[:1], "songs")


def test_takes_of_one_song_stay_in_one_fold(takes):
    again = replace(takes[0], name="again", score=replace(takes[0].score, pitch=takes[0].score.pitch + 2))
    folds = [{take.name for take in held_out} for _, held_out in split_takes([again, *takes], "songs")]
    assert folds == [{"again", "tune0"}, {"tune1"}, {"tune2"}]
    clips = [replace(takes[0], song="hymn"), takes[1], replace(takes[2], song="hymn")]
    assert [len(held_out) for _, held_out in split_takes(clips, "songs")] == [2, 1]


@pytest.fixture(scope="module")
def evaluation(takes_folder):
    return mgpvol.evaluate(takes_folder, folds=2, sweeps=10, chains=1)


def test_the_mixture_beats_a_constant(evaluation):
    methods = evaluation.as_dict()["methods"]
    assert methods["mixture"]["crps"] < 0.6 * methods["constant"]["crps"]
    assert methods["mixture"]["log_density"] > methods["constant"]["log_density"]


def test_an_evaluation_shows_the_mixture_ahead_and_its_calibration(evaluation):
    errors, calibration = plots.plot_evaluation(evaluation)
    crps = {bars.get_label(): bars[1].get_height() for bars in errors.containers}
    assert crps["mixture"] < 0.6 * crps["constant"]
    (line,) = (line for line in calibration.lines if line.get_label() == "mixture")
    np.testing.assert_array_equal(line.get_ydata(), evaluation.methods["mixture"].below)
    assert line.get_ydata()[9] == pytest.approx(0.5, abs=0.1)
    rmse = {name: [scores.rmse] for name, scores in evaluation.methods.items()}
    drawn = {line.get_label(): line.get_ydata()[0] for line in plots.plot_rmse([2], rmse).lines}
    assert min(drawn, key=drawn.get) != "constant"


def test_phrasing_is_judged_where_the_voice_sounds_beside_the_rule(evaluation):
    errors = evaluation.phrasing
    assert errors["mixture"] < errors["higher is louder"] < errors["flat"]
    assert f"higher is louder {errors['higher is louder']:.2f}" in str(evaluation)


def test_on_real_singing_the_mixture_beats_a_single_gp_and_a_constant(data, tmp_path):
    for path in sorted((data / "pjs/train").iterdir())[:16]:
        (tmp_path / path.name).symlink_to(path.resolve())
    constant, single, mixture = mgpvol.evaluate(tmp_path, folds=2, sweeps=30).methods.values()
    assert mixture.crps < single.crps < 0.8 * constant.crps
    assert mixture.coverage == pytest.approx(0.9, abs=0.04)
