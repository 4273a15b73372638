import logging
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import spoil

import mgpvol
import spice
from mgpvol.alignment.takes import Reading, read_takes
from mgpvol.audio.synthetic import SyntheticSinger, random_tune
from mgpvol.backbone.tables import write_table


@pytest.fixture
def folder(takes_folder, tmp_path):
    return shutil.copytree(takes_folder, tmp_path / "takes")


def rewrite_audio(path, change):
    samples, rate = soundfile.read(path)
    soundfile.write(path, change(samples), rate, "FLOAT")


def test_a_late_score_is_moved_and_reported(folder, takes_folder, caplog):
    score = mgpvol.read_score(folder / "tune1.csv")
    write_table(folder / "tune1.csv", replace(score, onset=score.onset + 1.5, pitch=score.pitch - 12).columns())
    moved = read_takes(folder, spice.estimate)[1].score
    np.testing.assert_allclose(moved.onset, score.onset, atol=0.03)
    np.testing.assert_array_equal(moved.pitch, score.pitch)
    assert "tune1.wav: Moved the score" in caplog.text


def test_another_song_is_left_out_and_reported(folder, caplog):
    shutil.copy(folder / "tune0.csv", folder / "tune2.csv")
    assert [take.name for take in read_takes(folder, spice.estimate)] == ["tune0", "tune1"]
    assert "tune2.wav: Left out" in caplog.text


def test_recordings_without_scores_are_transcribed(folder, takes_folder):
    for path in folder.glob("*.csv"):
        path.unlink()
    found = read_takes(folder, spice.estimate)[0].score
    assert found.duration.sum() == pytest.approx(mgpvol.read_score(takes_folder / "tune0.csv").duration.sum(), rel=0.15)


def test_transcribed_takes_of_one_tune_are_one_song(folder, caplog):
    SyntheticSinger().record(mgpvol.read_score(folder / "tune1.csv"), folder / "retake.wav", np.random.default_rng(0))
    for path in folder.glob("*.csv"):
        path.unlink()
    with caplog.at_level(logging.INFO, "mgpvol"):
        assert [take.song for take in read_takes(folder, spice.estimate)] == ["retake", "tune0", "retake", "tune2"]
    assert "One song, by their tune: retake.wav and tune1.wav." in caplog.text


@pytest.mark.parametrize("align", [True, False])
@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda folder: (folder / "tune1.wav").write_text("not audio"), "tune1.wav: cannot be read"),
        (lambda folder: (folder / "tune1.csv").write_text("onset,duration,pitch\n"), "tune1.csv"),
        (lambda folder: rewrite_audio(folder / "tune1.wav", lambda x: 0 * x), "tune1.wav: the recording is silent"),
        (lambda folder: rewrite_audio(folder / "tune1.wav", lambda x: x * np.nan), "tune1.wav: .*NaN"),
        (lambda folder: rewrite_audio(folder / "tune1.wav", lambda x: x[:30_000]), "tune1.wav: .*beyond the audio"),
        (shutil.rmtree, "no such folder"),
    ],
)
def test_a_spoilt_folder_is_refused_by_name(folder, change, words, align):
    change(folder)
    with pytest.raises(mgpvol.InputError, match=words):
        read_takes(folder, spice.estimate, reading=Reading(align=align))


LEVEL = {"level": lambda recording: recording.level}


def levels(take):
    return take.contours["level"][take.frames.number]


def test_clean_takes_draw_no_remark(takes_folder, caplog):
    with caplog.at_level(logging.INFO, "mgpvol"):
        assert len(read_takes(takes_folder, spice.estimate)) == 3
    assert not caplog.text


@pytest.mark.parametrize("change", [lambda x: x + 0.03, lambda x: np.c_[x, -x]])
def test_an_offset_or_an_inverted_channel_changes_nothing(folder, change, caplog):
    clean = read_takes(folder / "tune0.wav", spice.estimate, LEVEL)[0]
    rewrite_audio(folder / "tune0.wav", change)
    np.testing.assert_allclose(levels(read_takes(folder, spice.estimate, LEVEL)[0]), levels(clean), atol=0.1)
    assert not caplog.text


def test_dropouts_are_left_out_and_reported(folder, caplog):
    clean = read_takes(folder / "tune0.wav", spice.estimate, LEVEL)[0]
    starts = clean.score.onset[clean.score.duration == 1] + 0.2
    rewrite_audio(folder / "tune0.wav", lambda x: spoil.dropped(x, starts, 0.1))
    take = read_takes(folder / "tune0.wav", spice.estimate, LEVEL)[0]
    np.testing.assert_allclose(levels(take), clean.contours["level"][take.frames.number], atol=0.1)
    assert len(clean.frames) - len(take.frames) == 3 * 15
    assert "tune0.wav: Left out 3 dropouts" in caplog.text


DAMAGES = {
    "backing": lambda x: spoil.mixed(x, spoil.chords(len(x)), -6),
    "heavy compression": lambda x: spoil.compressed(x, -18, 8),
    "a noise gate": lambda x: spoil.gated(x, -12),
    "reverberation": lambda x: spoil.reverberant(x, 1.5, -3),
}


@pytest.mark.parametrize("cause", DAMAGES)
def test_a_damaged_take_is_named_and_left_out_where_clean_ones_remain(folder, cause, caplog):
    rewrite_audio(folder / "tune1.wav", DAMAGES[cause])
    assert [take.name for take in read_takes(folder, spice.estimate)] == ["tune0", "tune2"]
    assert f"tune1.wav: Left out. The recording has {cause}." in caplog.text
    assert len(read_takes(folder, spice.estimate, reading=Reading(keep_damaged=True))) == 3


def test_without_clean_takes_damage_is_named_and_only_backing_is_left_out(folder, caplog):
    for name, cause in [("tune0", "backing"), ("tune1", "reverberation"), ("tune2", "heavy compression")]:
        rewrite_audio(folder / f"{name}.wav", DAMAGES[cause])
    assert [take.name for take in read_takes(folder, spice.estimate)] == ["tune1", "tune2"]
    assert "tune1.wav: The recording has reverberation" in caplog.text


def test_backing_alone_is_refused_unless_the_user_insists_or_picks_the_voice_s_channel(folder, caplog):
    rewrite_audio(path := folder / "tune0.wav", lambda x: np.c_[DAMAGES["backing"](x) - x, x])
    assert read_takes(path, spice.estimate, reading=Reading(channel=1)) and not caplog.text
    with pytest.raises(mgpvol.InputError, match=r"tune0.wav: the recording has backing.*--keep-damaged"):
        read_takes(path, spice.estimate)
    assert read_takes(path, spice.estimate, reading=Reading(keep_damaged=True)) and "has backing" in caplog.text


def test_singing_that_the_score_lacks_is_reported(folder, caplog):
    score = mgpvol.read_score(folder / "tune0.csv")
    first, last = np.flatnonzero(score.duration == 1)[:2] + np.array([1, 0])
    write_table(folder / "tune0.csv", score.select(np.r_[:first, last + 1 : len(score)]).columns())
    read_takes(folder / "tune0.wav", spice.estimate)
    (message,) = caplog.messages
    span = re.search(r"tune0.wav: The score lacks the singing from (\S+) to (\S+) s", message).groups()
    np.testing.assert_allclose(np.array(span, float), [score.onset[first], score.offset[last]], atol=0.15)


def test_shifted_lyrics_are_reported_and_left_out(tmp_path, caplog):
    rng = np.random.default_rng(0)
    SyntheticSinger().record(score := random_tune(rng, 6), path := tmp_path / "song.wav", rng)
    write_table(tmp_path / "song.csv", replace(score, lyric=np.roll(score.lyric, 1).tolist()).columns())
    assert not any(read_takes(path, spice.estimate)[0].score.lyric)
    assert "song.wav: Left out the lyrics" in caplog.text
    assert all(read_takes(path, spice.estimate, reading=Reading(align=False))[0].score.lyric)


def test_the_encoding_and_the_language_reach_the_scores(folder):
    score = mgpvol.read_score(table := folder / "tune0.csv")
    write_table(table, replace(score, lyric=["ча"] * len(score)).columns())
    table.write_bytes(table.read_text("utf-8-sig").encode("koi8_r"))
    (take,) = read_takes(folder / "tune0.wav", spice.estimate, reading=Reading(encoding="koi8_r", language="ja"))
    assert (take.score.lyric[0], take.score.language) == ("ча", "ja")


@pytest.mark.parametrize("name", ["csd/train", "choir/bass/train", "nit/test", "pjs/test"])
def test_real_singers_are_not_accused(data, name, caplog):
    takes = read_takes(data / name, spice.estimate)
    assert len(takes) == len(list((data / name).glob("*.flac")))
    assert not re.search("recording has|dropout|lyrics|lacks|another tune", caplog.text)
