"""Wall time and peak memory of every command and public call, on a small input and one ten times larger. Unix only.

python benchmarks/costs.py

The inputs are synthetic: 4 and 40 takes of about 15 s, and a song of 24 s and one of 4 minutes.
"""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np

import mgpvol
from mgpvol.singing.synthetic import SyntheticSinger, random_tune

SIZES = {"small": 1, "large": 10}
COMMANDS = [
    "python -c import\ttorch",
    "mgpvol --help",
    "mgpvol fit takes -o m",
    "mgpvol predict m song.csv -o out.csv",
    "mgpvol predict m song.csv -o out.ustx",
    "mgpvol evaluate takes --folds 2",
    "mgpvol diagnose m",
    "mgpvol compare m --take song.wav",
    "mgpvol apply m song.csv song.wav -o out.wav",
    "mgpvol transcribe song.wav",
    "mgpvol volume song.wav",
    "mgpvol notes out.ustx",
]
CALLS = [
    "mgpvol.fit(folder / 'takes')",
    "mgpvol.load(folder / 'm')",
    "singer.predict(folder / 'song.csv')",
    "curve.quantile([0.05, 0.95])",
    "curve.sample(8)",
    "singer.to_arviz()",
    "singer.save(folder / 'copy')",
    "mgpvol.GPMixture().fit(X, y).predict(X)",
]


def write_inputs(folder: Path, size: int) -> None:
    rng = np.random.default_rng(size)
    (folder / "takes").mkdir(parents=True)
    for number in range(4 * size):
        SyntheticSinger().record(random_tune(rng), folder / "takes" / f"{number}.wav", rng)
    SyntheticSinger().record(random_tune(rng, 6 * size), folder / "song.wav", rng)


def command_cost(folder: Path, command: str) -> str:
    program, *words = command.split(" ")
    start, quiet = time.perf_counter(), subprocess.DEVNULL
    process = subprocess.Popen(
        [Path(sys.executable).with_name(program), *words], cwd=folder, stdout=quiet, stderr=quiet
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return f"{time.perf_counter() - start:.2f} | {usage.ru_maxrss / 1024:.0f}"


def call_costs(folder: Path, size: int) -> list[str]:
    """In a process that has already loaded the libraries and the compiled code."""
    singer, X = mgpvol.load(folder / "m"), np.random.default_rng(0).normal(size=(1000 * size, 2))
    names = {"mgpvol": mgpvol, "folder": folder, "singer": singer, "curve": singer.predict(folder / "song.csv")}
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
        mgpvol.fit(Path(scratch, "small/takes"), sweeps=8).to_arviz()
        for call, *costs in zip(CALLS, *(call_costs(*pair) for pair in folders.items()), strict=True):
            print(f"| `{call}` |", *(f"{cost} |" for cost in costs))


if __name__ == "__main__":
    main()
