import logging
import sys
from functools import cache

import numpy as np
import pytest
import soundfile

from mgpvol.backbone.voice import sing
from spice.cli import main

NOTES = (48, 55, 52, 60, 57, 64, 62, 67)
NOTE_SECONDS = 0.5


class Song:
    """A synthetic singer's melody, whose pitch is known."""

    def hertz(self, times):
        steps = np.minimum(np.asarray(times) / NOTE_SECONDS, len(NOTES) - 1).astype(int)
        return 440 * 2 ** ((np.array(NOTES)[steps] - 69) / 12)

    def audio(self, sr=16000, seed=0):
        return _sung(sr, seed).copy()

    def steady(self, times):
        return np.abs(np.asarray(times) % NOTE_SECONDS - NOTE_SECONDS / 2) < 0.18

    def cents(self, track):
        """A track's errors, away from the changes of note."""
        return np.abs(1200 * np.log2(track.frequency / self.hertz(track.times)))[self.steady(track.times)]

    def labels(self):
        times = np.arange(0, len(NOTES) * NOTE_SECONDS, 0.1)
        return np.c_[times, self.hertz(times)][self.steady(times)]


@cache
def _sung(sr, seed):
    times = np.arange(round(len(NOTES) * NOTE_SECONDS * sr)) / sr
    return 0.1 * sing(Song().hertz(times), sr, np.random.default_rng(seed))


@pytest.fixture(autouse=True)
def small_stocks(monkeypatch):
    """Making many rooms, noises and tones would take longer than the few steps that use them."""
    monkeypatch.setattr("spice.training.mixing.VARIETY", 6)
    monkeypatch.setattr("spice.training.harmonic.BATCH", 3)
    monkeypatch.setattr("spice.calibration.TONES", 10)


@pytest.fixture(scope="session")
def song():
    return Song()


@pytest.fixture
def takes(tmp_path, song):
    """A folder of two recordings with their labels."""
    folder = tmp_path / "takes"
    folder.mkdir()
    for seed, name in enumerate("ab"):
        soundfile.write(folder / f"{name}.wav", song.audio(seed=seed), 16000)
        np.savetxt(folder / f"{name}.csv", song.labels(), "%.3f", ",", header="time,frequency", comments="")
    return folder


@pytest.fixture
def command(monkeypatch, capsys, tmp_path):
    """Run `spice` in the test's folder, and give its exit status, output and messages."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["spice", *map(str, arguments)])
        with monkeypatch.context() as patch, pytest.raises(SystemExit) as stop:
            patch.setattr(logging.getLogger("spice"), "handlers", [])  # The program's handler must not outlive it.
            main()
        return stop.value.code, *capsys.readouterr()

    return run
