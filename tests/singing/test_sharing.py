import numpy as np
import pytest

import mgpvol
from mgpvol import InputError, Score
from mgpvol.backbone.modelfile import read_model
from mgpvol.singing import ready_made
from mgpvol.singing.contexts import contexts
from mgpvol.singing.terms import MOTIF

TUNE = Score([0.5, 1.0, 1.5], [0.5, 0.5, 1.5], [60, 64, 67], ["sa", "ku", "ra"])


def test_a_copy_performs_the_same_and_holds_nothing_of_the_takes(singer, takes, tmp_path):
    singer.for_sharing().save(path := tmp_path / "copy.mgpvol")
    copy = mgpvol.load(path)
    for name in ("volume", "pitch"):
        np.testing.assert_array_equal(copy.perform(TUNE, 1)[name], singer.perform(TUNE, 1)[name])
    header, arrays = read_model(path, "mgpvol", 2)
    assert not any(f"'{word}'" in str(header) for take in takes for word in (take.name, *take.score.lyric))
    # A motif's columns together would spell out a tune, so their rows must not be notes.
    notes = {tuple(row) for take in takes for row in contexts(take.score, take.frames, tuple(MOTIF)).values.round(4)}
    rows = [tuple(row) for array in arrays.values() if array.shape[1:] == (len(MOTIF),) for row in array.round(4)]
    assert len(rows) > 20
    assert not notes.intersection(rows)
    assert path.stat().st_size < 1e6
    with pytest.raises(InputError, match="a copy for sharing"):
        mgpvol.diagnose(copy)


def test_a_model_that_predicts_from_its_takes_cannot_be_shared(paper_singer):
    with pytest.raises(InputError, match="fit with the default preset"):
        paper_singer.for_sharing()


@pytest.mark.parametrize("name", ready_made.NAMES)
def test_a_ready_made_singer_performs_with_vibrato_and_has_a_card(name):
    singer = mgpvol.load(name)
    held = singer.perform(TUNE).pitch[200:280]
    assert abs(held.mean()) < 15 < 30 < held.std() < 120
    assert singer.takes == ()
    assert "CC BY" in (ready_made.FOLDER / f"{name}.md").read_text("utf-8")


def test_a_file_wins_over_a_ready_made_singer(singer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pjs").mkdir()  # As a folder of takes may be called.
    singer.save("nit")
    assert (mgpvol.load("nit").takes, mgpvol.load("pjs").takes) == (singer.takes, ())
