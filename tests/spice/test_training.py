import shutil
from unittest.mock import Mock

import numpy as np
import pytest
import soundfile
import torch

import spice
from mgpvol.backbone.device import seeded
from spice import InputError
from spice.paper.networks import Decoder, PaperEncoder
from spice.training import loop
from spice.training.collapse import find_collapse
from spice.training.corpus import scan
from spice.training.harmonic import HarmonicObjective
from spice.training.paper import PaperObjective


def test_adapting_changes_the_shipped_model_and_keeps_it_accurate(takes, song, tmp_path):
    (takes / "a.csv").write_bytes(b"\0 would be refused if it were read")
    state = torch.get_rng_state()
    model = spice.train(takes, tmp_path / "m.spice", steps=3)
    adapted, saved, shipped = (
        spice.estimate(song.audio(), 16000, model=m) for m in (model, tmp_path / "m.spice", None)
    )
    assert song.cents(adapted).max() < 10
    assert not np.array_equal(adapted.confidence, shipped.confidence)
    np.testing.assert_equal(vars(saved), vars(adapted))
    assert torch.equal(state, torch.get_rng_state())
    assert not list(tmp_path.glob("*.checkpoint"))


@pytest.mark.parametrize("kind", ["paper", "harmonic"])
def test_an_interrupted_run_resumes_to_the_same_weights(takes, tmp_path, monkeypatch, kind):
    def objective():
        with seeded(0):
            if kind == "paper":
                return PaperObjective(PaperEncoder(2), Decoder(1), scan(takes), scan(takes), round_steps=2)
            return HarmonicObjective(spice.load().encoder, scan(takes), None, 1e-3, round_steps=2)

    loop.minimise(unbroken := objective(), 4, seed=1)
    batches, schedule = [], loop._schedule

    def interrupt(done):
        if done > 0.75:
            raise KeyboardInterrupt
        return schedule(done)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "_schedule", interrupt)
        loop.minimise(objective(), 4, 1, tmp_path / "checkpoint")
    resumed = objective()
    resumed.encoder.register_forward_hook(lambda *_: batches.append(torch.is_grad_enabled()))
    loop.minimise(resumed, 4, 1, tmp_path / "checkpoint")
    assert sum(batches) == 2
    torch.testing.assert_close(resumed.networks.state_dict(), unbroken.networks.state_dict(), rtol=0, atol=0)


@pytest.fixture
def interrupted(takes, tmp_path, monkeypatch, command):
    """A command that was stopped just after its last checkpoint."""
    arguments = "train", takes, "--steps", 2, "-o", "m.spice"
    with monkeypatch.context() as patch:
        patch.setattr("spice.training.run.calibrate_on_tones", Mock(side_effect=KeyboardInterrupt))
        assert command(*arguments)[0] != 0
    return arguments


def test_the_same_command_resumes(interrupted, command):
    status, _, messages = command(*interrupted)
    assert status == 0
    assert "resuming from step 2" in messages


def test_changed_audio_of_the_same_length_is_not_resumed(interrupted, command, takes, song):
    soundfile.write(takes / "a.wav", song.audio(seed=7), 16000)
    status, _, messages = command(*interrupted)
    assert (status, "resuming" in messages) == (0, False)
    assert "other audio" in messages


def test_a_damaged_checkpoint_is_passed_over(interrupted, command, tmp_path):
    (checkpoint,) = tmp_path.glob("*.checkpoint")
    checkpoint.write_bytes(checkpoint.read_bytes()[:-100])
    status, _, messages = command(*interrupted)
    assert (status, checkpoint.exists()) == (0, False)
    assert "damaged" in messages
    assert "step 2 of 2" in messages


def test_sub_folders_are_learned_from_unless_they_are_the_backing(takes, monkeypatch):
    for name in ("more", "music"):
        (takes / name).mkdir()
        shutil.copy(takes / "a.wav", takes / name)
    monkeypatch.setattr("spice.training.run.minimise", minimise := Mock())
    spice.train(takes, backing=takes / "music")
    objective = minimise.call_args.args[0]
    assert {piece.path.parent.name for piece in objective.recordings.pieces} == {"takes", "more"}
    assert {piece.path.parent.name for piece in objective.backing.pieces} == {"music"}


def test_a_model_that_follows_shifts_on_the_wrong_scale_has_collapsed(takes):
    shipped, rng = spice.load(), np.random.default_rng(0)
    assert find_collapse(shipped, scan(takes), rng) is None
    assert "agrees" in find_collapse(spice.Model(shipped.encoder, intercept=5), scan(takes), rng)


def test_a_collapsed_run_is_not_saved(takes, tmp_path):
    (model := tmp_path / "m.spice").write_text("earlier")
    with pytest.raises(InputError, match=r"collapsed.*follows a shift"):
        spice.train(takes, model, preset="paper", steps=1)
    assert model.read_text() == "earlier"


@pytest.mark.parametrize(("audio", "message"), [(None, "no recordings"), (np.zeros(80000), "only silence")])
def test_a_folder_without_sound_is_refused(tmp_path, audio, message):
    if audio is not None:
        soundfile.write(tmp_path / "a.wav", audio, 16000)
    (model := tmp_path / "m.spice").write_text("earlier")
    with pytest.raises(InputError, match=message):
        spice.train(tmp_path, model)
    assert model.read_text() == "earlier"


def test_a_corpus_is_drawn_in_bounded_pieces_apart_from_those_held_out(takes):
    whole = scan(takes)
    kept, held_out = whole.split()
    assert held_out.pieces
    assert sorted(map(whole.pieces.index, [*kept.pieces, *held_out.pieces])) == list(range(len(whole.pieces)))
    assert 3 <= sum(map(len, kept.draw(3, np.random.default_rng(0)))) / 16000 < 5
