"""How often a take's faults are named, and how often a clean take is accused.

PYTHONPATH=tests/support python benchmarks/damage.py DATA [--split train]

The limits were chosen on the train folders, and the test folders are the default. Every recording is checked as it is,
and with its lyrics a note late. Up to 12 of each corpus are then damaged in each way, with MIR-1K's backing tracks.
"""

import argparse
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import spoil

import mgpvol
import spice
from mgpvol.alignment.align import align
from mgpvol.alignment.lyrics import misplaced_lyrics
from mgpvol.alignment.straying import unscored_singing
from mgpvol.audio.damage import Damage
from mgpvol.audio.recording import Recording
from mgpvol.audio.volume import RATE, read_samples
from mgpvol.score.formats import holds_notes

CORPORA = ("pjs", "nit", "csd", "choir/*", "mir1k")
DAMAGED_PER_CORPUS = 12
Change = Callable[[np.ndarray], np.ndarray]


def damages(backing: list[Path]) -> dict[str, tuple[Damage, Change]]:
    rng = np.random.default_rng(0)

    def with_backing(db: float) -> Change:
        return lambda x: spoil.mixed(x, read_samples(backing[rng.integers(len(backing))]), db)

    return {
        **{f"backing at {db} dB": (Damage.BACKING, with_backing(db)) for db in (0, -6, -12)},
        "noise at -10 dB": (Damage.NOISE, lambda x: spoil.noisy(x, -10)),
        "compression 8:1": (Damage.COMPRESSION, lambda x: spoil.compressed(x, -18, 8)),
        "compression 4:1": (Damage.COMPRESSION, lambda x: spoil.compressed(x, -18, 4)),
        "gate at -12 dB": (Damage.GATING, lambda x: spoil.gated(x, -12)),
        "gate at -20 dB": (Damage.GATING, lambda x: spoil.gated(x, -20)),
        "reverberation 1.5 s, -3 dB": (Damage.REVERBERATION, lambda x: spoil.reverberant(x, 1.5, -3)),
        "reverberation 1.2 s, -10 dB": (Damage.REVERBERATION, lambda x: spoil.reverberant(x, 1.2, -10)),
    }


def check_clean(paths: list[Path]) -> None:
    tally = Counter[str]()
    for path in paths:
        recording = Recording.read(path, spice.estimate)
        found = {"damage": bool(recording.damage), "dropouts": len(recording.dropouts) > 0}
        if (table := path.with_suffix(".csv")).exists() and holds_notes(table):
            alignment = align(mgpvol.read_score(table), recording.coarse_track())
            score, late = alignment.score, np.roll(alignment.score.lyric, 1).tolist()
            found["another tune"] = bool(alignment.strays) or not alignment.matches
            found["unscored singing"] = bool(unscored_singing(score, recording.singing))
            found["misplaced lyrics"] = misplaced_lyrics(score, recording.level, alignment.sung).any()
            tally["with lyrics"] += any(score.lyric)
            tally["late"] += misplaced_lyrics(replace(score, lyric=late), recording.level, alignment.sung).any()
        if accusations := [name for name, accused in found.items() if accused]:
            tally["accused"] += 1
            print(f"{path}: {', '.join(accusations)}")
    print(f"{'clean':28} {tally['accused']} of {len(paths)} accused")
    print(f"{'lyrics a note late':28} {tally['late']} of {tally['with lyrics']} named", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--split", choices=["train", "test"], default="test")
    args = parser.parse_args()
    corpora = [sorted(args.data.glob(f"{corpus}/{args.split}/*.flac")) for corpus in CORPORA]
    check_clean([path for paths in corpora for path in paths])
    chosen = [path for paths in corpora for path in paths[:: math.ceil(len(paths) / DAMAGED_PER_CORPUS)]]
    for name, (damage, change) in damages(sorted(args.data.glob(f"mir1k/{args.split}-backing/*.flac"))).items():
        spoilt = (change(read_samples(path)[: 60 * RATE]).astype(np.float32) for path in chosen)
        verdicts = [Recording(Path(), samples, spice.estimate).damage or set() for samples in spoilt]
        named, others = sum(damage in found for found in verdicts), sum(bool(found - {damage}) for found in verdicts)
        print(f"{name:28} {named} of {len(chosen)} named, {others} given another name", flush=True)


if __name__ == "__main__":
    main()
