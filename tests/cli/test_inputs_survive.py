"""No command or call writes over a file that it reads."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import mgpvol
from mgpvol.cli import app


@pytest.fixture
def folder(tmp_path, monkeypatch, singer_file, takes_folder):
    """A working folder with takes in t/, a model m, and a song as s.csv, s.wav and s.ustx."""
    shutil.copytree(takes_folder, tmp_path / "t")
    monkeypatch.chdir(tmp_path)
    shutil.copy(singer_file, "m")
    for suffix in (".csv", ".wav"):
        shutil.copy(f"t/tune0{suffix}", f"s{suffix}")
    mgpvol.write_dynamics("s.ustx", "s.csv", [0, 1], [0, 0])
    Path("link.csv").symlink_to("s.csv")
    Path("twin.csv").hardlink_to("s.csv")
    Path("m.nc").symlink_to("m")
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "command",
    [
        "predict m s.csv -o s.csv",
        "predict m s.csv -o t/../s.csv",
        "predict m s.csv -o absent/../s.csv",
        "predict m s.csv -o link.csv",
        "predict m link.csv -o twin.csv",
        "predict m s.csv --in-place",
        "predict m s.ustx -o s.ustx",
        "fit t -o t/tune1.wav",
        "fit t -o t/tune1.csv",
        "apply m s.csv s.wav -o s.wav",
        "apply m s.wav -o s.wav",
        "notes s.csv -o s.csv",
        "diagnose m -o m.nc",
        "analyse t -o t/tune1.csv",
        "compare t -o t/tune1.csv",
        "compare m --take s.wav -o link.csv",
    ],
)
def test_a_command_refuses_to_write_over_its_input(folder, command):
    before = contents(folder)
    with pytest.raises(mgpvol.InputError, match="also an input"):
        CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert contents(folder) == before


@pytest.mark.parametrize(
    "call",
    [
        lambda singer: mgpvol.write_curve(singer.predict("s.csv"), "s.csv"),
        lambda singer: mgpvol.write_curve(singer.predict("s.ustx"), "s.ustx", "s.csv"),
        lambda singer: mgpvol.write_dynamics("s.ustx", "s.ustx", [0, 1], [0, 3]),
        lambda singer: mgpvol.apply(singer, "s.csv", "s.wav", "./s.wav"),
        lambda singer: mgpvol.fit("t", "paper", target="volume", experts=40, sweeps=2, chains=1).save("t/tune2.wav"),
        lambda singer: mgpvol.compare("t").save("t/tune2.csv"),
    ],
)
def test_so_does_a_call(folder, singer, call):
    before = contents(folder)
    with pytest.raises(mgpvol.InputError, match="also an input"):
        call(singer)
    assert contents(folder) == before


def test_a_project_is_amended_in_place_when_asked(folder):
    for command in ("predict m s.ustx -o copy.ustx", "predict m s.ustx --in-place"):
        assert CliRunner().invoke(app, command.split(), catch_exceptions=False).exit_code == 0
    assert Path("s.ustx").read_bytes() == Path("copy.ustx").read_bytes()
    assert np.ptp(mgpvol.read_dynamics("s.ustx", np.arange(1, 5, 0.1))) > 1


def test_a_read_only_file_is_not_replaced(folder, singer):
    Path("m").chmod(0o444)
    with pytest.raises(mgpvol.InputError, match="read-only"):
        singer.save("m")
