"""Wall time and peak memory of every command and public call, on a small input and one ten times larger. Unix only.

python benchmarks/costs.py

The inputs are synthetic: 4 and 40 takes of about 15 s, and a song of 24 s and one of 4 minutes.
"""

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


def command_cost(folder: Path, command: str) -> str:
    program, *words = command.split(" ")
    # A small go-between starts the command, as a child's peak memory would otherwise count this process's.
    words = [sys.executable, "-c", TIMER, str(Path(sys.executable).with_name(program)), *words]
    return subprocess.run(words, cwd=folder, capture_output=True, text=True, check=True).stdout.strip()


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
        samples, rate = soundfile.read(Path(scratch, "large/song.wav"), dtype="int16")
        soundfile.write(Path(scratch, "hour.wav"), np.resize(samples, 3600 * rate), rate)
        print("| `spice track hour.wav` | | |", command_cost(Path(scratch), "spice track hour.wav"), "|")
        mgpvol.fit(Path(scratch, "small/takes"), sweeps=8).to_arviz()
        for call, *costs in zip(CALLS, *(call_costs(*pair) for pair in folders.items()), strict=True):
            print(f"| `{call}` |", *(f"{cost} |" for cost in costs))


if __name__ == "__main__":
    main()
