import pickle
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import periodogram

import mgpvol
from mgpvol import Score
from mgpvol.audio.frames import Frames
from mgpvol.singing import chains
from mgpvol.singing.learning import learn_target
from mgpvol.singing.observations import Observations
from mgpvol.singing.targets.volume import Volume


def width(curve):
    return np.nanmean(np.diff(curve.quantile([0.05, 0.95]), axis=0))


def rmse(curve, take):
    return np.sqrt(np.mean((curve.mean[take.frames.number] - take.values) ** 2))


def test_it_predicts_an_unseen_tune_with_honest_bands(singer, sung):
    curve = singer.predict(sung.score)
    low, high = curve.quantile([0.05, 0.95])[:, sung.frames.number]
    assert rmse(curve, sung) < 0.4 * sung.values.std()
    # This singer varies less from song to song than real ones, whom the band allows for, so it holds more than 90%.
    assert np.mean((low < sung.values) & (sung.values < high)) > 0.85
    assert np.mean(high - low) < 0.5 * np.ptp(np.quantile(sung.values, [0.05, 0.95]))


@pytest.mark.parametrize("which", ["singer", "paper_singer"])
def test_a_curve_runs_from_zero_and_is_nan_just_in_rests(request, which):
    curve = request.getfixturevalue(which).predict(Score([0.5, 1.0, 1.3], [0.2, 0.3, 0.4], [60, 62, 64]))
    np.testing.assert_allclose(curve.times, np.arange(170) / 100)
    rests = ~np.isin(np.arange(170), np.r_[50:70, 100:170])
    arrays = curve.mean, curve.phrasing, *curve.quantile([0.1, 0.9]), *curve.sample(2, 0), curve.log_prob(np.zeros(170))
    for values in arrays:
        np.testing.assert_array_equal(np.isnan(values), rests)


def test_samples_agree_with_the_quantiles_and_move_as_the_singer_does(singer, sung):
    curve = singer.predict(sung.score)
    samples, real = curve.sample(600, seed=0), sung.timeline(len(curve.times))
    for level in (0.05, 0.5, 0.95):
        assert np.mean((samples < curve.quantile(level))[:, sung.frames.number]) == pytest.approx(level, abs=0.02)
    for lag in (1, 5, 20):
        ours, theirs = (np.nanmedian(np.abs(x[..., lag:] - x[..., :-lag])) for x in (samples, real))
        assert ours == pytest.approx(theirs, rel=0.3)
    joins = curve.frames.number[1:][np.diff(curve.frames.note) > 0]
    assert np.nanmedian(np.abs(np.diff(samples)[:, joins - 1])) < 1.5 * np.nanmedian(np.abs(np.diff(real)[joins - 1]))


def test_consonants_change_the_articulation_and_leave_the_phrasing(singer):
    soft, hard = (singer.predict(Score([0, 0.5, 1], [0.5, 0.5, 1], [60, 62, 64], [word] * 3)) for word in ("a", "ta"))
    np.testing.assert_allclose(soft.phrasing, hard.phrasing, atol=1.5)
    assert hard.articulation[45] < -15 < -3 < soft.articulation[45]
    assert hard.phrasing[-3] < hard.phrasing[150] - 6  # The fade before a rest is phrasing.


def test_a_score_of_clicks_gets_no_extreme_gain():
    assert np.nanmax(mgpvol.load("nit").perform(Score([0, 1], [0.02, 0.01], [60, 72], ["ka", "ka"])).volume) < 12


def test_one_phrases_lyrics_do_not_move_anothers_articulation(singer):
    onset, pitch = [0, 0.5, 1, 2.5, 3, 3.5], [60, 62, 64] * 2
    scores = (Score(onset, [0.5] * 6, pitch, ["la", "sa", "ma", *[word] * 3]) for word in ("a", "ti", ""))
    first, *others = (singer.predict(score).articulation[:150] for score in scores)
    np.testing.assert_allclose(others, [first, first], atol=1e-4)


def test_phrasing_from_recordings_alone_has_no_holes(takes_folder, singer, sung, tmp_path):
    for path in takes_folder.glob("*.wav"):
        shutil.copy(path, tmp_path)
    curve = mgpvol.fit(tmp_path, target="volume", sweeps=20, chains=1).predict(sung.score)
    assert np.nanstd(curve.phrasing - singer.predict(sung.score).phrasing) < 1.5
    assert np.nanmin(curve.articulation) < -3 < np.nanmin(curve.phrasing - singer.predict(sung.score).phrasing)


def test_a_default_fit_runs_until_its_chains_agree_or_says_so(takes, caplog):
    opening = takes[0].only(takes[0].frames.note < 8)
    model = learn_target([opening], Volume(), progress=False, most_sweeps=3000)  # So few notes take 150 to 700.
    assert mgpvol.diagnose(mgpvol.Singer((model,), "default", ("a",))).predictions_agree
    assert 50 < model.fitted.kept < 2000 and "do not agree" not in caplog.text
    learn_target([opening], Volume(), progress=False, sweeps=5, most_sweeps=8)
    assert "volume: After 8 sweeps the chains do not agree" in caplog.text


@pytest.mark.parametrize("settings", [{"experts": 1}, {"experts": 2}, {"experts": 4}, {"engine": "svi", "steps": 30}])
def test_other_numbers_of_states_and_the_other_engine_predict_too(takes, sung, settings):
    model = learn_target(takes, Volume(), progress=False, sweeps=12, chains=1, **settings)
    assert len(model.fitted.model.states) == settings.get("experts", 3)
    assert rmse(model.predict(sung.score), sung) < 0.55 * sung.values.std()


def test_missing_lyrics_widen_the_bands(singer, sung, takes):
    def without(score, step):
        return replace(score, lyric=["" if k % step == 0 else word for k, word in enumerate(score.lyric)])

    whole, half, none = (
        singer.predict(score) for score in (sung.score, without(sung.score, 2), without(sung.score, 1))
    )
    assert width(whole) < width(half) < width(none)
    for step in (1, 3):
        unworded = [replace(take, score=without(take.score, step)) for take in takes]
        partly = learn_target(unworded, Volume(), sweeps=12, chains=1)
        assert width(curve := partly.predict(sung.score)) > width(whole)
        assert rmse(curve, sung) < 0.85 * sung.values.std()


@pytest.mark.parametrize(
    "change",
    [
        lambda s: replace(s, pitch=s.pitch + 12),
        lambda s: replace(s, onset=s.onset / 2, duration=s.duration / 2),
        lambda s: Score([0], [10], [64], ["la"]),
    ],
    ids=["an octave higher", "twice the tempo", "a 10-second note"],
)
def test_outside_the_training_range_the_mean_is_sane_and_the_bands_widen(singer, sung, change):
    curve = singer.predict(change(sung.score))
    assert -45 < np.nanmin(curve.mean) < np.nanmax(curve.mean) < 12
    assert width(curve) > 1.2 * width(singer.predict(sung.score))


def test_written_dynamics_count_though_the_takes_had_none(singer, sung):
    marks = np.where(np.arange(len(sung.score)) < len(sung.score) / 2, -3.0, 2.0)  # pp, then ff.
    plain, marked = (singer.predict(replace(sung.score, extra=extra)) for extra in ({}, {"dynamic": marks}))
    change, is_loud = (marked.phrasing - plain.phrasing)[plain.frames.number], marks[plain.frames.note] > 0
    assert np.median(change[is_loud]) - np.median(change[~is_loud]) == pytest.approx(15, abs=0.5)


def test_written_dynamics_are_learned(takes, sung):
    def marked(take):
        marks = np.arange(len(take.score)) % 3 - 1.0
        score = replace(take.score, extra={"dynamic": marks, "constant": np.ones(len(marks))})
        return replace(take, score=score, values=take.values + 6 * marks[take.frames.note])

    singer, loud = learn_target(list(map(marked, takes)), Volume(), sweeps=12, chains=1), marked(sung)
    assert rmse(singer.predict(loud.score), loud) < 0.6 * rmse(singer.predict(sung.score), loud)
    assert rmse(singer.predict(loud.score), loud) < 0.5 * sung.values.std()  # With the prior alone it would be 0.6.


@settings(derandomize=True, max_examples=5, deadline=None)
@given(st.integers(1, 30_000))
def test_a_shift_in_time_only_shifts_the_prediction(singer, sung, frames):
    later = singer.predict(replace(sung.score, onset=sung.score.onset + frames / 100))
    np.testing.assert_allclose(later.mean[frames:], singer.predict(sung.score).mean, atol=1e-4)


def test_gain_rate_and_format_do_not_change_a_prediction(singer, sung, takes_folder, tmp_path):
    forms = [(-50, 22050, "wav"), (5, 44100, "flac"), (-20, 48000, "aiff")]
    for path, (gain, rate, suffix) in zip(sorted(takes_folder.glob("*.wav")), forms, strict=True):
        samples = soxr.resample(*soundfile.read(path), rate) * 10 ** (gain / 20)
        soundfile.write(tmp_path / f"{path.stem}.{suffix}", np.c_[samples, samples], rate, "PCM_24")
        shutil.copy(path.with_suffix(".csv"), tmp_path)
    other = mgpvol.fit(tmp_path, target="volume", sweeps=30).predict(sung.score)
    assert np.nanstd(other.mean - singer.predict(sung.score).mean) < 0.3  # About what another seed would change.


@pytest.mark.parametrize("which", ["singer", "paper_singer"])
def test_save_and_load_change_nothing(request, which, sung, tmp_path):
    (singer := request.getfixturevalue(which)).save(tmp_path / "her.mgpvol")
    loaded = mgpvol.load(tmp_path / "her.mgpvol")
    for read in (lambda c: c.mean, lambda c: c.phrasing, lambda c: c.quantile([0.1, 0.7]), lambda c: c.sample(2, 1)):
        np.testing.assert_array_equal(read(loaded.predict(sung.score)), read(singer.predict(sung.score)))
    assert loaded.to_arviz(checks=False).posterior.equals(singer.to_arviz(checks=False).posterior)


def test_a_loaded_singer_is_pickled_and_saved_whole_though_its_fit_was_never_used(singer, tmp_path):
    singer.save(first := tmp_path / "first")
    pickle.loads(pickle.dumps(mgpvol.load(first))).save(tmp_path / "second")
    again = mgpvol.load(tmp_path / "second")
    np.testing.assert_array_equal(again.fitted.posterior.probe_means(), singer.fitted.posterior.probe_means())


def test_performing_imports_no_torch(singer, unseen, tmp_path):
    singer.save(tmp_path / "her")
    code = f"""
import sys, mgpvol
for name, out in [("her", "a.ustx"), ("nit", "a.wav"), ("pjs", "a.csv")]:
    mgpvol.write_performance(mgpvol.load(name).perform({str(unseen.with_suffix(".csv"))!r}, seed=0), out)
print(*sys.modules)"""
    run = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert not {"torch", "scipy.stats", "scipy.interpolate"} & set(run.stdout.split())


@pytest.mark.parametrize("target", ["volume", "pitch"])
def test_a_long_score_is_worked_out_in_pieces_that_change_nothing(singer, sung, monkeypatch, target):
    score = replace(sung.score, lyric=["", *sung.score.lyric[1:]])
    whole = singer.predict(score, target=target)
    monkeypatch.setattr(chains, "PIECE_FRAMES", len(whole.frames) // 2)
    pieces = singer.predict(score, target=target)
    np.testing.assert_allclose(
        pieces.quantile([0.1, 0.9]), whole.quantile([0.1, 0.9]), atol=0.01 * np.nanmean(whole.std)
    )
    for half in np.array_split(whole.frames.number, 2):
        ours, theirs = ((curve.sample(6, 0) - whole.mean)[:, half] / whole.std[half] for curve in (pieces, whole))
        assert ours.std() == pytest.approx(theirs.std(), rel=0.25)
        assert 0.1 < np.std((pieces.perform(0)[target] - whole.phrasing)[half]) / whole.std[half].mean() < 2


def test_the_trace(singer, takes):
    trace, notes = singer.to_arviz(), sum(len(take.score) for take in takes)
    assert trace.posterior["probe"].shape == (2, 24, 50)
    by_name, constant = {take.name: take.timeline(2000) for take in takes}, trace.constant_data
    places = zip(constant["take"].values, constant["time"].values, strict=True)
    np.testing.assert_allclose(trace.observed_data["y"], [by_name[name][round(100 * time)] for name, time in places])
    assert constant["X"].sel(column="pitch")[0] == takes[0].score.pitch[0]
    assert dict(trace.log_likelihood["y"].sizes) == {"chain": 2, "draw": 24, "note": notes}
    means = trace.posterior["state_mean"].mean(["chain", "draw"])
    assert means.sel(state="silent") < means.sel(state="passing") < means.sel(state="sounding")


@pytest.mark.parametrize(
    ("options", "columns"), [({"contexts": 7}, 7), ({"contexts": ["length"]}, 2), ({"scale": "linear"}, 3)]
)
def test_the_papers_other_choices(takes_folder, options, columns):
    singer = mgpvol.fit(takes_folder, "paper", target="volume", sweeps=3, chains=1, **options)
    assert singer.fitted.X.shape[1] == columns
    assert singer.fitted.posterior.draws[0].sites["weights"].shape == (50, 30)
    median = np.nanmedian(singer.predict(takes_folder / "tune0.csv").mean)
    assert median == pytest.approx(1, abs=0.2) if "scale" in options else abs(median) < 1


def test_pitch_is_heard_in_cents_and_its_samples_have_vibrato(singer):
    curve = singer.predict(Score(2.0 * np.arange(4), np.ones(4), [60, 64, 62, 65]), target="pitch")
    hertz, power = periodogram(curve.sample(30, seed=0)[:, 25:95] - curve.mean[25:95], 100, "hann", 400, "linear")
    assert hertz[hertz > 2][power.mean(axis=0)[hertz > 2].argmax()] == pytest.approx(5.5, abs=0.6)
    assert np.abs(curve.mean[25:90]).max() < 25


@pytest.mark.parametrize("notes", [1, 2])
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_very_little_singing_still_gives_a_model(notes, preset, sung):
    score = Score(0.1 * np.arange(notes), np.full(notes, 0.1), np.full(notes, 60))
    take = Observations("short", score, Frames.of(score), np.sin(np.arange(10.0 * notes)))
    curve = learn_target([take], Volume(), preset, experts=2, sweeps=6).predict(sung.score)
    assert np.isfinite(curve.sample(1, 0)[0, sung.frames.number]).all()
