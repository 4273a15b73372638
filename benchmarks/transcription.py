"""Note onset F1 of `mgpvol.transcribe`, by mir_eval with a 50 ms tolerance.

python benchmarks/transcription.py FOLDER...

Every recording with a note table of the same name is scored, and each folder's mean is printed.
"""

import sys
from pathlib import Path

import mir_eval
import numpy as np

import mgpvol
from mgpvol.backbone.audio import audio_files


def measure(audio: Path) -> list[float]:
    """Onset precision, recall and F1, and the F1 of notes that also have the right pitch."""
    truth, found = mgpvol.read_score(audio.with_suffix(".csv")), mgpvol.transcribe(audio)
    spans = [np.c_[score.onset, score.offset] for score in (truth, found)]
    hertz = [mir_eval.util.midi_to_hz(score.pitch) for score in (truth, found)]
    pitched = mir_eval.transcription.precision_recall_f1_overlap(
        spans[0], hertz[0], spans[1], hertz[1], offset_ratio=None
    )
    return [*mir_eval.transcription.onset_precision_recall_f1(*spans), pitched[2]]


def main() -> None:
    print(f"{'folder':12} {'songs':>5} {'precision':>9} {'recall':>9} {'onset F1':>9} {'and pitch':>9}")
    for folder in map(Path, sys.argv[1:]):
        rows = [measure(audio) for audio in audio_files(folder) if audio.with_suffix(".csv").exists()]
        print(f"{folder.name:12} {len(rows):5}", *(f"{value:9.3f}" for value in np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
