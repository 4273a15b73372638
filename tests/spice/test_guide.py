"""The examples in docs/pitch.md run as they are written, with less training."""

import io
import re
import shlex
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile

import spice
from spice.training.run import PRESETS

GUIDE = Path(__file__).parents[2] / "docs/pitch.md"
RECORDED = {"arecord": np.zeros(4410, "<i2"), "ffmpeg": np.zeros((4800, 2), "<f4")}  # What these would pipe in.


def buzz(hertz):
    return sum(np.sin(2 * np.pi * k * np.cumsum(hertz) / 16000) / k for k in (1, 2, 3)) / 2


def test_the_examples_run_and_the_paper_preset_learns_pitch_without_labels(song, command, monkeypatch):
    time = np.arange(4 * 16000) / 16000
    for folder in "takes", "labelled":
        Path(folder).mkdir()
    for number in range(5):
        soundfile.write(f"takes/{number}.wav", buzz(220 * 2 ** (1.05 * np.sin(1.2 * time + 1.3 * number))), 16000)
    soundfile.write("song.wav", buzz(song.hertz(time[:16000])), 16000)
    soundfile.write("labelled/a.wav", buzz(song.hertz(time)), 16000)
    np.savetxt("labelled/a.csv", song.labels(), delimiter=",")
    for name, steps in {"default": 2, "paper": 400}.items():
        monkeypatch.setitem(PRESETS, name, replace(PRESETS[name], steps=steps))

    names = {}
    for language, text in re.findall(r"```(python|console)\n(.*?)```", GUIDE.read_text("utf-8"), re.DOTALL):
        if language == "python":
            exec(text, names)
            continue
        for words in (shlex.split(line, comments=True) for line in text.splitlines()):
            if "|" in words:
                monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(RECORDED[words[0]]))))
            status, output, errors = command(*words[words.index("spice") + 1 :])
            assert status == 0, errors
            assert Path(words[words.index("-o") + 1]).exists() if "-o" in words else output

    assert np.median(song.cents(names["track"])) < 5
    assert np.median(song.cents(spice.estimate("labelled/a.wav", model="paper.spice"))) < 50
    assert not spice.estimate(np.zeros(1), 16000, model="paper.spice").voiced.any()
