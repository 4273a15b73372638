import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from known_singer import KnownSinger
from typer.testing import CliRunner

import mgpvol
from mgpvol import plots
from mgpvol.analysis.profile import Profile
from mgpvol.api.plan import Plan
from mgpvol.audio.synthetic import SyntheticSinger, random_tune
from mgpvol.cli import app
from mgpvol.singing.habits.summary import Habits
from mgpvol.singing.targets.volume import Volume

RELEASED = Path(__file__).parents[1] / "storage" / "released"


@pytest.fixture(scope="module")
def comparison(studio):
    rng = np.random.default_rng(1)
    SyntheticSinger().record(random_tune(rng), studio / "new" / "stranger.wav", rng)
    return mgpvol.compare(studio / "singers", studio / "new")


@pytest.fixture(scope="module")
def rising(studio):
    return mgpvol.fit(studio / "singers" / "rising", target=["volume", "pitch"], sweeps=4, chains=1)


def test_the_planted_habits_are_found(comparison):
    planted = {"volume_per_octave": ((8, -3), 1), "vibrato_rate": ((5, 6.5), 0.1), "glide_time": ((110, 50), 6)}
    for figure, (values, tolerance) in planted.items():
        found = [comparison.profiles[name][figure].value for name in ("rising", "falling")]
        assert found == pytest.approx(values, abs=tolerance)
    differing = {one.figure.name for one in comparison.differences if one.estimate.excludes_zero}
    assert planted.keys() <= differing and len(differing) < 0.6 * len(comparison.differences)
    assert "Vibrato rate: falling is 1.5 (" in str(comparison)


def test_a_take_goes_to_its_singer_and_a_strangers_to_none(comparison):
    assert [comparison.best(take) for take in ("rising", "falling", "stranger")] == ["rising", "falling", None]
    assert str(comparison).endswith("none of these")


def test_the_figure_shows_the_habits_that_differ_most(comparison):
    *_, first, second = plots.plot_comparison(comparison)
    assert {first.get_title(), second.get_title()} < {"Louder when higher", "Vibrato rate", "Glide between notes"}


@pytest.mark.filterwarnings("error")
def test_singers_without_typical_notes_fill_the_figure_under_names_in_any_script(tmp_path):
    axes = plots.plot_comparison(mgpvol.compare({"初音": "nit", "$\\x$": "pjs"}))
    plots.save(axes[0], tmp_path / "singers.png")
    assert all(len(ax.lines) == 4 for ax in axes)


def test_scores_change_no_figure_but_their_own(studio, comparison, tmp_path):
    shutil.copytree(studio / "singers" / "rising", tmp_path / "bare", ignore=shutil.ignore_patterns("*.csv"))
    bare = mgpvol.compare(tmp_path / "bare")
    with_scores, without = comparison.profiles["rising"].figures, bare.profiles["bare"].figures
    assert {figure.name for figure in with_scores if figure not in without} == {"intonation", "lead"}
    assert all(estimate == with_scores[figure] for figure, estimate in without.items())
    assert "need scores" in str(bare) and "need scores" not in str(comparison)


def test_clips_of_one_song_do_not_narrow_an_interval(tmp_path):
    rng = np.random.default_rng(2)
    for song, rate in enumerate([5, 6]):
        for clip in range(3):
            KnownSinger(vibrato_rate=(rate, rate)).record(tmp_path / f"her_{song}_{clip}.wav", rng, 1, score=False)
    plan = Plan.of(target="pitch")
    found = Profile.of(Habits.of(plan.read(tmp_path), plan.targets))["vibrato_rate"]
    assert (found.songs, found.high - found.value) == (
        2,
        pytest.approx(6.31 * 0.5, rel=0.1),
    )  # Student's t of 1 degree.


def test_a_saved_singer_has_the_figures_of_its_folder(rising, comparison, studio, tmp_path):
    rising.save(tmp_path / "her.mgpvol")
    words = ["compare", tmp_path / "her.mgpvol", "--take", studio / "new" / "rising.wav", "-o", tmp_path / "f.csv"]
    printed = json.loads(CliRunner().invoke(app, [*map(str, words), "--json"], catch_exceptions=False).stdout)
    assert printed["takes"]["rising"]["singer"] == "her" and printed["takes"]["rising"]["log_density"]["her"] > -4
    table = pd.read_csv(tmp_path / "f.csv")
    assert len(table) == len(printed["figures"]) == 16
    for row in table.itertuples():
        assert row.low == pytest.approx(comparison.profiles["rising"][row.figure].low, abs=1e-3)


def test_without_habits_the_training_frames_give_figures_and_the_models_name_the_singer(rising, studio):
    falling = mgpvol.fit(studio / "singers" / "falling", "paper", target="volume", experts=30, sweeps=4, chains=1)
    singers = {"falling": replace(falling, habits=None), "rising": rising}
    comparison = mgpvol.compare(singers, studio / "new" / "rising.wav")
    slope = comparison.profiles["falling"]["volume_per_octave"]
    assert slope.low < slope.value < slope.high and slope.value == pytest.approx(-3, abs=1)
    assert comparison.best("rising") == "rising" and "Fit it again" in str(comparison)


def test_released_files_are_compared_and_what_they_cannot_show_is_null(unseen):
    of_volume = [path for path in sorted(RELEASED.glob("*.mgpvol")) if not path.name.startswith("pitch")]
    comparison = mgpvol.compare(of_volume, unseen)
    densities = comparison.log_density["unseen"]
    assert comparison.best("unseen") == max(densities, key=densities.get)
    first = json.loads(json.dumps(comparison.as_dict(), allow_nan=False))["figures"][0]
    assert (first["figure"], first["low"]) == ("volume_per_octave", None)


def test_densities_of_unlike_quantities_are_refused(unseen):
    singer = mgpvol.load("nit")
    linear = replace(singer, models=(replace(singer.model(), target=Volume("linear")),))
    with pytest.raises(mgpvol.InputError, match="b: its volume is in × median, and a's in dB"):
        mgpvol.compare({"a": singer, "b": linear}, unseen)


def test_singers_of_one_name_stay_apart(studio, tmp_path, monkeypatch):
    for year in ("2023", "2024"):
        for name in ("rising", "falling"):
            shutil.copytree(
                studio / "singers" / name, tmp_path / year / name, ignore=shutil.ignore_patterns("*[123].*")
            )
    monkeypatch.chdir(tmp_path)
    assert list(mgpvol.compare(["2023/rising", "2024/rising"]).profiles) == ["2023/rising", "2024/rising"]
    assert list(mgpvol.compare(["2023", "2024"]).profiles) == ["falling", "rising", "2024/falling", "2024/rising"]
