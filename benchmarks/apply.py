"""Whether `mgpvol.apply` moves a recording's measured phrasing to the singer's.

python benchmarks/apply.py TRAIN_FOLDER TEST_FOLDER

A singer is fitted on the first folder. Each recording in the second is tried as it is, and with a swell of ±6 dB
every 3 s that stands for another singer's habits. Phrasing is measured by two percentiles of each note's loudness:
the 90th is its vowel's, and the 50th is often lowered by consonants, which `apply` keeps.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import soundfile

import mgpvol
from mgpvol.backbone.audio import audio_files

PERCENTILES = (90, 50)


def note_levels(values: np.ndarray, score: mgpvol.Score) -> np.ndarray:
    frames = np.rint(100 * np.c_[score.onset, score.offset]).astype(int)
    levels = np.array([np.nanpercentile(values[first:stop], PERCENTILES) for first, stop in frames])
    return levels - levels.mean(axis=0)


def measure(singer: mgpvol.Singer, audio: Path, swell_db: float, folder: Path) -> np.ndarray:
    """(3, notes, percentiles): the levels of the target, of the input and of the output."""
    score, (samples, rate) = mgpvol.read_score(audio.with_suffix(".csv")), soundfile.read(audio)
    swell = swell_db * (np.sin(2 * np.pi * np.arange(len(samples)) / rate / 3) - 1)
    soundfile.write(before := folder / "before.wav", samples * 10 ** (swell / 20), rate)
    mgpvol.apply(singer, score, before, after := folder / "after.wav")
    contours = singer.predict(score).phrasing, mgpvol.volume(before).values, mgpvol.volume(after).values
    return np.array([note_levels(values, score) for values in contours])


def main() -> None:
    singer = mgpvol.fit(sys.argv[1], target="volume", seed=0)
    for name, swell_db in (("as sung", 0), ("with a swell", 6)):
        with tempfile.TemporaryDirectory() as folder:
            levels = [measure(singer, audio, swell_db, Path(folder)) for audio in audio_files(sys.argv[2])]
        target, *recordings = np.hstack(levels)
        before, after = (np.sqrt(np.mean((level - target) ** 2, axis=0)) for level in recordings)
        for k, percentile in enumerate(PERCENTILES):
            print(f"{name:13} {percentile}th percentile: {before[k]:.1f} dB RMS from the target, then {after[k]:.1f}")


if __name__ == "__main__":
    main()
