from dataclasses import replace

import numpy as np
import pytest
from gpytorch.kernels import RBFKernel

import mgpvol
import spice
from mgpvol import Factor, InputError, Score, Target, Term
from mgpvol.audio.frames import Frames
from mgpvol.mixture import factor
from mgpvol.mixture.kernels import rbf
from mgpvol.singing.targets.pitch import Pitch

QUICK = {"sweeps": 8, "chains": 1}
BY_PITCH = (Term("by pitch", Factor(rbf(8.0), ("pitch",))),)  # For fits that need not have the default's many terms.
SCALE = Score(0.5 * np.arange(4), np.full(4, 0.5), [57, 62, 67, 72], ["la"] * 4)


def test_several_targets_share_one_reading_of_the_audio(takes_folder, monkeypatch, tmp_path):
    tracked, estimate = [], spice.estimate
    monkeypatch.setattr(spice, "estimate", lambda *words, **options: tracked.append(1) or estimate(*words, **options))
    mgpvol.fit(takes_folder, target=["volume", "pitch"], trend=BY_PITCH, **QUICK).save(tmp_path / "both")
    assert len(tracked) == 3
    both = mgpvol.load(tmp_path / "both")
    for target, found in {"volume": both.predict(SCALE), "pitch": both.predict(SCALE, target="pitch")}.items():
        alone = mgpvol.fit(takes_folder, target=target, trend=BY_PITCH, **QUICK)
        np.testing.assert_allclose(found.mean, alone.predict(SCALE).mean, atol=1e-6)
    volume, pitch = (both.to_arviz(target, checks=False).observed_data["y"] for target in (None, "pitch"))
    assert pitch.std() > 3 * volume.std()
    with pytest.raises(InputError, match="a model of volume and pitch, not of breath"):
        both.predict(SCALE, target="breath")


def test_a_users_target_is_learned_saved_sampled_and_evaluated(takes_folder, unseen, tmp_path):
    hertz = Target("frequency", "Hz", lambda recording: 440 * 2 ** ((recording.pitch - 69) / 12))
    mgpvol.fit(takes_folder, target=hertz, **QUICK).save(tmp_path / "m")
    singer = mgpvol.load(tmp_path / "m")
    curve = singer.predict(SCALE)
    np.testing.assert_allclose(curve.sample(20, 0).mean(axis=0)[25::50], [220, 293.7, 392, 523.3], rtol=0.08)
    scores = mgpvol.evaluate(takes_folder, target=hertz, folds=2, trend=BY_PITCH, **QUICK)
    assert scores.methods["mixture"].crps < 0.4 * scores.methods["constant"].crps
    assert "errors in Hz" in str(scores)
    assert mgpvol.compare({"her": singer}, unseen, target=hertz).profiles["her"]["frequency_per_octave"].low > 200
    with pytest.raises(InputError, match="only volume can be a gain"):
        mgpvol.write_curve(curve, tmp_path / "song.mid", unseen.with_suffix(".csv"))
    with pytest.raises(InputError, match="a model of frequency, not of volume"):
        mgpvol.apply(singer, unseen.with_suffix(".csv"), unseen, tmp_path / "out.wav")


@pytest.mark.parametrize(
    ("target", "words"),
    [
        (Target("coarse", "dB", lambda recording: recording.level[::3]), "tune0.wav: .*a value every 10 ms"),
        (Target("absent", "dB", lambda recording: np.nan * recording.level), "tune0.wav: no absent was found"),
        (["pitch", "pitch"], "a name of its own"),
        ("loud", "choose volume, pitch, loudness"),
    ],
)
def test_a_mistaken_target_is_named(takes_folder, target, words):
    with pytest.raises(InputError, match=words):
        mgpvol.fit(takes_folder, target=target)


@pytest.mark.parametrize("settings", [{}, {"noise": 0.1}], ids=["states", "other experts"])
def test_a_linear_prediction_is_the_same_gain_never_negative_and_one_distribution(takes_folder, singer, settings):
    linear = mgpvol.fit(takes_folder, target="volume", scale="linear", **QUICK, **settings)
    np.testing.assert_allclose(linear.phrasing_db(SCALE)[25::50], singer.phrasing_db(SCALE)[25::50], atol=2)
    curve = linear.predict(replace(SCALE, lyric=["ta"] * 4))
    assert min(curve.quantile(1e-6).min(), curve.sample(20, 0).min(), curve.phrasing.min()) > 0
    quantiles = curve.quantile((np.arange(2000) + 0.5) / 2000)
    np.testing.assert_allclose(quantiles.mean(axis=0), curve.mean, rtol=0.05)
    density = 1 / (2000 * (quantiles[1001] - quantiles[1000]))
    np.testing.assert_allclose(curve.log_prob(quantiles[1000]), np.log(density), atol=0.05)


def test_terms_and_gates_take_a_singers_contexts_by_name(takes_folder):
    kernel = rbf(8.0)
    singer = mgpvol.fit(takes_folder, target="volume", trend=BY_PITCH, gate_columns=("length", "trend_value"), **QUICK)
    assert np.diff(singer.predict(SCALE).mean[25::50]).min() > 1  # The synthetic singer gains 3 dB a step.
    assert singer.to_arviz(checks=False).posterior["gate_input"].values.tolist() == ["length", "trend_value"]
    added = mgpvol.fit(
        takes_folder, extra_terms=[Term("mine", Factor(kernel, ("length_to",)))], sweeps=2, target="volume"
    )
    assert {"mine", "level × pitch"} < {term.name for term in added.fitted.model.basis.terms}
    with pytest.raises(InputError, match="no column 'pich'; did you mean pitch"):
        mgpvol.fit(takes_folder, trend=(Term("typo", Factor(kernel, ("pich",))),))


def test_a_fit_evaluates_each_factor_on_its_frames_once(takes_folder, monkeypatch):
    lengths, distinct = [], factor.Factor._distinct
    monkeypatch.setattr(factor.Factor, "_distinct", lambda self, at: lengths.append(len(at)) or distinct(self, at))
    terms = (Term("a", Factor(RBFKernel(), ("since",)), (Factor(RBFKernel(), ("pitch",)),)),)
    singer = mgpvol.fit(takes_folder, target="volume", trend=terms, sweeps=4)
    assert lengths.count(len(singer.fitted.y)) == 2


def test_pitch_is_measured_from_the_octave_that_was_sung():
    frames = Frames.of(SCALE)
    sung = SCALE.pitch[frames.note] + 0.2
    for octaves in (0, 1, -1):
        np.testing.assert_allclose(Pitch().values(sung + 12 * octaves, SCALE, frames), 20)
