from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from mgpvol.alignment.agreement import USUAL_LEAD
from mgpvol.alignment.align import align, align_takes
from mgpvol.alignment.repeats import same_tunes
from mgpvol.alignment.straying import unscored_singing
from mgpvol.score.notes import Score


def tune(seed, notes=48):
    rng = np.random.default_rng(seed)
    duration = rng.choice([0.2, 0.4, 0.8], notes, p=[0.4, 0.45, 0.15])
    rests = 0.5 * (np.arange(notes) % 12 == 11)
    degrees = abs(np.cumsum(rng.integers(-2, 3, notes)) % 16 - 8)
    onset = 1 + np.cumsum(duration + rests) - duration - rests
    return Score(onset, duration, np.array([55, 57, 59, 60, 62, 64, 66, 67, 69])[degrees], ["la"] * notes)


def sung(score, lead=USUAL_LEAD, hop=0.01, seconds=None):
    """A track of the score with vibrato, an unvoiced consonant at some joins, and stray frames."""
    rng = np.random.default_rng(0)
    times = np.arange(0, seconds or score.offset[-1] + 1, hop)
    pitch, voiced = np.full(len(times), 60.0), np.zeros(len(times), bool)
    for start, end, note in zip(score.onset - lead, score.offset - lead, score.pitch, strict=True):
        gap = rng.choice([0, 0.02])
        frames = slice(*np.searchsorted(times, [start + gap, end - gap]))
        pitch[frames], voiced[frames] = note, True
    pitch += 0.3 * np.sin(2 * np.pi * 5.5 * times) + rng.choice([0, 12, 5], len(times), p=[0.96, 0.02, 0.02])
    return SimpleNamespace(
        times=times, frequency=440 * 2 ** ((pitch - 69) / 12), confidence=voiced * 1.0, voiced=voiced
    )


def warped(score, warp):
    return replace(score, onset=warp(score.onset), duration=warp(score.offset) - warp(score.onset))


@pytest.mark.parametrize("lead", [-0.08, 0, 0.08, 0.12])
def test_a_take_that_fits_is_left_alone(lead):
    found = align(score := tune(0), sung(score, lead))
    assert found.score is score and found.sung.all() and found.matches and not found.changes
    assert found.lead == pytest.approx(lead, abs=0.01)


@pytest.mark.parametrize("hop", [0.01, 0.04])
@pytest.mark.parametrize(
    ("pace", "shift", "semitones", "said"),
    [
        (1, 1.5, 0, "Moved the score 1.5"),
        (1, -0.7, 0, "earlier"),
        (1, 0.25, 0, "later"),
        (1, 0, 12, "up 12 semitones"),
        (1.05, 0, 0, "longer"),
        (0.7, 20, -17, "down 17 semitones"),
        (1.6, 0, 1, "up 1 semitone."),
    ],
)
def test_start_tempo_and_key_are_corrected_and_the_lead_is_kept(hop, pace, shift, semitones, said):
    score = tune(1)
    truth = replace(warped(score, lambda t: pace * t + shift), pitch=score.pitch + semitones)
    found = align(score, sung(truth, hop=hop))
    np.testing.assert_allclose([found.score.onset, found.score.offset], [truth.onset, truth.offset], atol=0.025)
    assert (found.score.pitch == truth.pitch).all() and found.score.lyric == score.lyric and found.sung.all()
    assert said in " ".join(found.changes)


def test_a_moved_take_gets_the_lead_of_the_singer_s_other_takes():
    scores = [tune(2), tune(3)]
    late = warped(scores[1], lambda t: t + 1.5)
    _, moved = align_takes(scores, [sung(scores[0], lead=0.1), sung(late, lead=0.1)])
    np.testing.assert_allclose(moved.score.onset, late.onset, atol=0.015)


@pytest.mark.parametrize("seed", range(4))
def test_an_amateur_is_followed(seed):
    score, rng = tune(seed), np.random.default_rng(seed)
    truth = warped(score, lambda t: 1.1 * t + 0.5 * np.sin(t / 2))
    found = align(score, sung(replace(truth, pitch=truth.pitch - 12.3 + rng.normal(0, 0.6, len(score)))))
    assert found.matches and found.sung.all() and "Followed" in found.changes[0]
    assert np.percentile(abs(found.score.onset - truth.onset), 85) < 0.07


@pytest.mark.parametrize("seed", range(1, 7))
def test_another_song_is_no_match(seed):
    found = align(score := tune(0), sung(tune(seed)))
    assert not found.matches and not found.sung.any() and found.score is score and found.changes


def test_mains_hum_in_the_rests_is_not_singing():
    track = sung(truth := warped(tune(0), lambda t: t + 20))
    track.frequency[~track.voiced], track.voiced[:] = 120.2, True
    np.testing.assert_allclose(align(tune(0), track).score.onset, truth.onset, atol=0.02)


def test_silence_is_no_match():
    assert not align(tune(0), sung(tune(0), seconds=0.5)).matches


@pytest.mark.parametrize("closed_up", [False, True])
def test_a_passage_that_was_not_sung_is_left_out(closed_up):
    score, kept = tune(4), np.arange(48) // 12 != 1
    gap = (score.onset[24] - score.onset[12]) * closed_up
    truth = warped(score.select(kept), lambda t: t - gap * (t >= score.onset[24]))
    found = align(score, sung(truth))
    assert found.sung.tolist() == kept.tolist() and "Left out 12 notes" in found.changes[-1]
    assert np.percentile(abs(found.score.onset[kept] - truth.onset), 90) < 0.05


def test_a_passage_of_other_notes_is_left_out():
    score, wrong = tune(4), np.arange(48) // 12 == 2
    found = align(score, sung(replace(score, pitch=np.where(wrong, 77.5, score.pitch))))
    assert not found.sung[26:34].any() and found.sung[:22].all() and found.sung[38:].all()


@pytest.mark.parametrize("seed", range(1, 5))
def test_a_take_that_turns_into_another_tune_is_followed_only_until_then(seed):
    score, other = tune(0), tune(seed).select(slice(0, 20))
    track, turn = sung(score), score.onset[28]
    after = sung(warped(other, lambda t: t - other.onset[0] + turn), seconds=track.times[-1] + 0.005)
    later = track.times > turn - USUAL_LEAD
    track.frequency[later], track.voiced[later] = after.frequency[later], after.voiced[later]
    found = align(score, track)
    assert found.sung[:26].all() and found.sung[28:].mean() < 0.25 and "another tune" in " ".join(found.changes)
    np.testing.assert_allclose(found.score.onset[:26], score.onset[:26], atol=0.03)


def test_a_note_that_is_held_on_is_not_unscored_singing():
    score, times = Score([1, 2], [1, 1], [60, 64]), np.arange(600) / 100
    singing = np.select([times < 1, times < 2, times < 5], [np.nan, 60, 64], np.nan)
    assert unscored_singing(score, singing) == []
    singing[350:500] = 67
    assert unscored_singing(score, singing) == [(3, 5)]


def test_notes_before_and_after_the_recording_are_left_out():
    score = tune(5)
    start = score.onset[12] - 0.2
    found = align(
        score, sung(warped(score.select(slice(12, 48)), lambda t: t - start), seconds=score.onset[36] - start - 0.2)
    )
    assert np.flatnonzero(found.sung).tolist() == list(range(12, 36))
    np.testing.assert_allclose(found.score.onset[12:36], score.onset[12:36] - start, atol=0.02)


def test_a_ten_minute_take_with_repeated_verses():
    verse = tune(6, 120)
    onset = (verse.onset + (verse.offset[-1] + 2) * np.arange(11)[:, None]).ravel()
    score = Score(onset, np.tile(verse.duration, 11), np.tile(verse.pitch, 11))
    truth = warped(score, lambda t: 5 + t + 3 * np.sin(t / 40))
    found = align(score, sung(truth, hop=0.02))
    assert found.sung.all() and np.percentile(abs(found.score.onset - truth.onset), 99) < 0.1


@pytest.mark.parametrize("notes", [1, 2, 5])
def test_a_very_short_score(notes):
    score = Score(np.arange(notes), np.ones(notes), 60 + 2 * np.arange(notes))
    found = align(score, sung(warped(score, lambda t: t + 2)))
    np.testing.assert_allclose(found.score.onset, score.onset + 2, atol=0.03)


def test_takes_of_one_tune_are_found_in_any_key_and_tempo():
    scores = [tune(seed, 24) for seed in (0, 1, 2, 3, 4, 5, 6, 1, 5, 1)]
    scores[7:] = [replace(warped(one, lambda t: 1.2 * t + np.sin(t / 3)), pitch=one.pitch + 2.3) for one in scores[7:]]
    assert same_tunes(scores, [sung(score, hop=0.04) for score in scores]) == [[1, 7, 9], [5, 8]]
