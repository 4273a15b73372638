"""Wall time and peak memory of every command and public call, on a small input and one ten times larger. Unix only.

python benchmarks/costs.py

The inputs are synthetic: 4 and 40 takes of about 15 s, and a song of 24 s and one of 4 minutes. Further rows are for
the first fit after installing, for a score of 50,000 notes, and for an hour of audio.
"""

import os
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import soundfile

import mgpvol
import spice
from mgpvol.audio.synthetic import SyntheticSinger, random_tune
from mgpvol.backbone.pitch import to_hertz
from mgpvol.backbone.tables import write_table
from mgpvol.score.notes import MAX_NOTES

TIMER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(f"{time.perf_counter() - start:.1f} | {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024:.0f}")
"""
SIZES = {"small": 1, "large": 10}
COMMANDS = [
    "python -c import\ttorch",
    "mgpvol --help",
    "mgpvol fit takes -o m",
    "mgpvol predict m song.csv -o out.csv",
    "mgpvol predict m song.csv -o out.ustx",
    "mgpvol predict m song.csv -o out.mid",
    "mgpvol predict m song.csv -o out.wav",
    "mgpvol evaluate takes --folds 2",
    "mgpvol diagnose m",
    "mgpvol compare m --take song.wav",
    "mgpvol analyse takes -o notes.csv",
    "mgpvol apply m song.csv song.wav -o out.wav",
    "mgpvol transcribe song.wav",
    "mgpvol volume song.wav",
    "mgpvol notes out.ustx",
    "spice --help",
    "spice track song.wav",
    "spice evaluate labelled",
    "spice calibrate default labelled -o s",
    "spice train takes --steps 20 -o s",
]
LARGEST = [
    *(f"mgpvol predict nit 50000-notes.csv -o out{suffix}" for suffix in (".csv", ".ustx", ".mid", ".wav")),
    "spice track hour.wav",
]
CALLS = [
    "mgpvol.fit(folder / 'takes')",
    "mgpvol.load(folder / 'm')",
    "singer.predict(folder / 'song.csv')",
    "curve.quantile([0.05, 0.95])",
    "curve.sample(8)",
    "singer.perform(folder / 'song.csv', 0)",
    "singer.to_arviz()",
    "spice.estimate(folder / 'song.wav')",
    "singer.save(folder / 'copy')",
    "mgpvol.GPMixture().fit(X, y).predict(X)",
]


def write_inputs(folder: Path, size: int) -> None:
    rng = np.random.default_rng(size)
    (folder / "takes").mkdir(parents=True)
    (folder / "labelled").mkdir()
    for number in range(4 * size):
        SyntheticSinger().record(tune := random_tune(rng), take := folder / "takes" / f"{number}.wav", rng)
        (copy := folder / "labelled" / take.name).symlink_to(take)
        labels = {"time": tune.onset + tune.duration / 2, "frequency": to_hertz(tune.pitch)}
        write_table(copy.with_suffix(".csv"), labels)
    SyntheticSinger().record(random_tune(rng, 6 * size), folder / "song.wav", rng)


def write_largest_inputs(folder: Path, song: Path) -> None:
    """The most notes that a score may have, in nearly its four hours, and an hour of the `song`."""
    rng = np.random.default_rng(0)
    duration = rng.choice([0.125, 0.25, 0.375], MAX_NOTES)
    onset = np.cumsum(duration + 0.25 * (np.arange(MAX_NOTES) % 12 == 0)) - duration
    lyric = rng.choice(["ka", "sa", "na", "ri", "o"], MAX_NOTES).tolist()
    score = mgpvol.Score(onset, duration, rng.integers(58, 67, MAX_NOTES), lyric)
    write_table(folder / "50000-notes.csv", score.columns())
    samples, rate = soundfile.read(song, dtype="int16")
    soundfile.write(folder / "hour.wav", np.resize(samples, 3600 * rate), rate)


def command_cost(folder: Path, command: str, **environment: str) -> str:
    program, *words = command.split(" ")
    # A small go-between starts the command, as a child's peak memory would otherwise count this process's.
    words = [sys.executable, "-c", TIMER, str(Path(sys.executable).with_name(program)), *words]
    done = subprocess.run(words, cwd=folder, env=os.environ | environment, capture_output=True, text=True, check=True)
    return done.stdout.strip()


def call_costs(folder: Path, size: int) -> list[str]:
    """In a process that has already loaded the libraries and the compiled code."""
    singer, X = mgpvol.load(folder / "m"), np.random.default_rng(0).normal(size=(1000 * size, 2))
    names = {
        "mgpvol": mgpvol,
        "spice": spice,
        "folder": folder,
        "singer": singer,
        "curve": singer.predict(folder / "song.csv"),
    }
    names |= {"X": X, "y": np.sin(X[:, 0]) + 0.1 * X[:, 1] * X[::-1, 0]}
    return [f"{timeit.timeit(call, globals=names, number=1):.2f} |" for call in CALLS]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folders = {Path(scratch, name): size for name, size in SIZES.items()}
        for folder, size in folders.items():
            write_inputs(folder, size)
        print("| | Small: s | MB | Large: s | MB |\n|---|---|---|---|---|")
        for command in COMMANDS:
            print(
                f"| `{command.expandtabs(1)}` |",
                *(f"{command_cost(folder, command)} |" for folder in folders),
                flush=True,
            )
        cold = command_cost(Path(scratch, "small"), "mgpvol fit takes -o first", NUMBA_CACHE_DIR=f"{scratch}/cache")
        print(f"| The first `mgpvol fit takes`, with nothing compiled | {cold} | | |", flush=True)
        write_largest_inputs(Path(scratch), Path(scratch, "large/song.wav"))
        for command in LARGEST:
            print(f"| `{command}` | | | {command_cost(Path(scratch), command)} |", flush=True)
        mgpvol.fit(Path(scratch, "small/takes"), sweeps=8).to_arviz()
        for call, *costs in zip(CALLS, *(call_costs(*pair) for pair in folders.items()), strict=True):
            print(f"| `{call}` |", *(f"{cost} |" for cost in costs), flush=True)


if __name__ == "__main__":
    main()
