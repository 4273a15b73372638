"""Whether `mgpvol.apply` moves a recording's measured phrasing to the singer's.

python benchmarks/apply.py TRAIN_FOLDER TEST_FOLDER

A singer is fitted on the first folder. Each recording in the second is tried as it is, and with a swell of ±6 dB
every 3 s that stands for another singer's habits. Phrasing is measured as the median loudness of each note.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

import mgpvol
from mgpvol.backbone.audio import audio_files


def note_levels(values: np.ndarray, score: mgpvol.Score) -> np.ndarray:
    frames = np.rint(100 * np.c_[score.onset, score.offset]).astype(int)
    levels = np.array([np.nanmedian(values[first:stop]) for first, stop in frames])
    return levels - levels.mean()


def measure(singer: mgpvol.Singer, audio: Path, swell_db: float, folder: Path) -> np.ndarray:
    """(3, notes): the levels of the target, of the input and of the output."""
    score, (samples, rate) = mgpvol.read_score(audio.with_suffix(".csv")), soundfile.read(audio)
    swell = swell_db * (np.sin(2 * np.pi * np.arange(len(samples)) / rate / 3) - 1)
    soundfile.write(before := folder / "before.wav", samples * 10 ** (swell / 20), rate)
    mgpvol.apply(singer, score, before, after := folder / "after.wav")
    contours = singer.predict(score).phrasing, mgpvol.volume(before).values, mgpvol.volume(after).values
    return np.array([note_levels(values, score) for values in contours])


def main() -> None:
    singer = mgpvol.fit(sys.argv[1], seed=0)
    for name, swell_db in (("as sung", 0), ("with a swell", 6)):
        with tempfile.TemporaryDirectory() as folder:
            levels = [measure(singer, audio, swell_db, Path(folder)) for audio in audio_files(sys.argv[2])]
        target, *recordings = np.hstack(levels)
        for stage, level in zip(("before", "after"), recordings, strict=True):
            distance, correlation = np.sqrt(np.mean((level - target) ** 2)), np.corrcoef(level, target)[0, 1]
            print(f"{name:13} {stage:7} {distance:.2f} dB RMS from the target, correlation {correlation:.2f}")


if __name__ == "__main__":
    main()
