import numpy as np
import pytest

from mgpvol import InputError, Score
from mgpvol.audio.frames import Frames
from mgpvol.score.lyrics import CONSONANTS
from mgpvol.singing.contexts import PAPER_CONTEXTS, contexts

SCORE = Score([0.1, 0.13, 0.5], [0.03, 0.02, 0.01], [60, 64, 59], ["la", "tam", ""], {"breath": [1, 6, np.nan]}, "it")


def test_frames_lie_inside_notes():
    frames = Frames.of(SCORE)
    assert frames.number.tolist() == [10, 11, 12, 13, 14, 50]
    assert frames.note.tolist() == [0, 0, 0, 1, 1, 2]


def test_the_papers_seven_contexts():
    X = contexts(SCORE, Frames.of(SCORE), PAPER_CONTEXTS[7]).values
    np.testing.assert_allclose(X[2], [0.02, 60, 0.03, 0, 0, 4, -0.01], atol=1e-12)
    np.testing.assert_allclose(X[4], [0.01, 64, 0.02, 4, -0.01, -5, -0.01], atol=1e-12)


def test_a_note_is_closed_by_the_next_consonant_or_its_own_coda():
    closing = contexts(SCORE, Frames.of(SCORE), ["closing"]).values[[0, 3, 5], 0]
    assert [CONSONANTS[int(k)] for k in closing] == ["voiceless stop", "nasal", "none"]


def test_what_the_score_lacks_is_nan():
    X = contexts(SCORE, Frames.of(SCORE), ["vowel", "relative extra breath", "extra dynamic"]).values
    np.testing.assert_allclose(X[[0, 3, 5]], [[0, -2, np.nan], [0, 3, np.nan], [np.nan] * 3])


def test_notes_shorter_than_a_frame_are_refused():
    with pytest.raises(InputError, match="10 ms"):
        Frames.of(Score([1.0], [0.001], [60]))


def test_a_breath_is_expected_where_phrases_end_in_step_although_the_note_is_not_long():
    bars = [[0.6] * 6 + [1.2], [0.6] * 8, [0.6] * 6 + [1.2], [0.6] * 6 + [1.2], [0.6] * 4 + [2.4]]
    duration = np.concatenate(bars)
    score = Score(np.cumsum(duration) - duration, duration, np.full(len(duration), 60))
    frames = Frames.of(score)
    breath = contexts(score, frames, ["breath"]).values[np.searchsorted(frames.note, np.arange(len(score))), 0]
    assert set(np.argsort(-breath)[:4]) == {6, 14, 21, 28}
