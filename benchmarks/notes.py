"""How accurate is the note table, and how fast?

PYTHONPATH=tests/support python benchmarks/notes.py [FOLDER]

Accuracy is against a synthetic singer whose values are planted. With a folder of recordings, that is timed instead.
"""

import logging
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import torch
from known_singer import KnownSinger, errors

import mgpvol
from mgpvol.backbone.audio import audio_files

MIDDLES, PHRASES = (46, 50, 54, 58, 62, 66, 70, 74), 10  # From a bass to a soprano, in 400 notes.
SCALES = dict.fromkeys(["lead", "attack", "release", "glide_time", "vibrato_delay"], 1000)  # To milliseconds.


def accuracy(with_scores: bool) -> pd.DataFrame:
    rng = np.random.default_rng(17)
    with tempfile.TemporaryDirectory() as folder:
        paths = {middle: Path(folder, f"{middle}.wav") for middle in MIDDLES}
        truths = {
            path.stem: KnownSinger(middle).record(path, rng, PHRASES, with_scores) for middle, path in paths.items()
        }
        notes = mgpvol.analyse(folder, keep_damaged=True)  # So even a voice counts as compressed.
    wrong = pd.concat([errors(notes[notes["take"] == name], truth) for name, truth in truths.items()]).abs()
    scales = pd.Series(SCALES).reindex(wrong.columns, fill_value=1)
    found = 100 * wrong.count() / pd.concat(truths.values()).count()
    return pd.DataFrame({"found %": found, "median": scales * wrong.median(), "90%": scales * wrong.quantile(0.9)})


def report_time(folder: Path) -> None:
    torch.set_num_threads(1)
    recordings = audio_files(folder, recursive=True)
    mgpvol.analyse(recordings[0])  # Start-up.
    start = time.process_time()
    notes = mgpvol.analyse(folder)
    seconds, length = time.process_time() - start, sum(soundfile.info(path).duration for path in recordings)
    print(f"{len(notes)} notes in {length:.0f} s of audio took {seconds:.1f} s of one core: {seconds / length:.2%}")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    if sys.argv[1:]:
        report_time(Path(sys.argv[1]))
    else:
        print(pd.concat({"with scores": accuracy(True), "without": accuracy(False)}, axis=1).round(2).to_string())
