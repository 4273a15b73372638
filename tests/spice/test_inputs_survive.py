"""No command or call writes over a file that it reads."""

import shutil

import pytest

import spice


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "arguments",
    [
        "calibrate default takes -o takes/a.wav",
        "calibrate default takes -o takes/a.csv",
        "calibrate default takes -o takes/../takes/b.csv",
        "train takes -o takes/a.wav",
        "train takes -o takes/a.csv",
        "train takes --backing music -o music/a.wav",
        "track takes/a.csv -o takes/a.csv",
        "track sound.csv -o sound.csv",
        "track takes/a.wav -o link.csv",
        "track picture.png -o picture.csv --plot",
        "track takes/a.wav --model model.csv -o model.csv",
    ],
)
def test_commands_refuse_an_output_that_is_an_input(takes, tmp_path, command, arguments):
    shutil.copytree(takes, "music")
    for name in ("sound.csv", "picture.png"):
        shutil.copy(takes / "a.wav", name)
    (tmp_path / "link.csv").symlink_to(takes / "a.wav")
    spice.load().save("model.csv")
    before = contents(tmp_path)
    status, _, errors = command(*arguments.split())
    assert (status, errors.count("\n")) == (2, 1)
    assert "is also an input" in errors
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "call",
    [
        lambda takes: spice.estimate(takes / "a.wav").save(takes / "a.wav"),
        lambda takes: spice.plot_track(spice.estimate(takes / "a.wav"), takes / "a.wav", takes / "a.wav"),
        lambda takes: spice.calibrate(None, takes).model.save(takes / "a.wav"),
        lambda takes: spice.calibrate(None, takes).model.save(takes / "b.csv"),
        lambda takes: spice.train(takes, takes / "b.wav", steps=1),
        lambda takes: spice.train(takes, steps=1).save(takes / "b.wav"),
    ],
)
def test_python_refuses_an_output_that_is_an_input(takes, call):
    before = contents(takes)
    with pytest.raises(spice.InputError, match="is also an input"):
        call(takes)
    assert contents(takes) == before


def test_a_model_may_be_recalibrated_onto_itself(takes, command):
    spice.Model(spice.load().encoder, intercept=0.3).save("m.spice")
    assert command("calibrate", "m.spice", takes, "-o", "m.spice")[0] == 0
    assert spice.load("m.spice").intercept == pytest.approx(0, abs=0.03)
