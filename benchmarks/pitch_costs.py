"""Wall time and peak memory of each `spice` command, on a small input and on larger ones. Unix only."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from mgpvol.backbone.voice import sing

SR = 44100
SPICE = Path(sys.executable).with_name("spice")


def write_inputs(folder: Path) -> None:
    times = np.arange(10 * SR) / SR
    hertz = 220 * 2 ** np.sin(0.2 * np.pi * times)
    voice = 0.1 * sing(hertz, SR, np.random.default_rng(0))
    for seconds in (10, 100, 3600):
        with soundfile.SoundFile(folder / f"{seconds}s.wav", "w", SR, 1) as file:
            for _ in range(seconds // 10):
                file.write(voice)
    for count in (3, 30):
        (takes := folder / f"{count}-takes").mkdir()
        for number in range(count):
            soundfile.write(takes / f"{number}.wav", voice, SR)
            np.savetxt(takes / f"{number}.csv", np.c_[times, hertz][:: SR // 50], "%.3f", ",")


def report(folder: Path, program: Path, *arguments: str) -> None:
    start = time.perf_counter()
    process = subprocess.Popen([program, *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    command = " ".join([program.name, *arguments])
    if status:
        raise SystemExit(f"{command} failed")
    print(f"| `{command}` | {time.perf_counter() - start:.2f} | {usage.ru_maxrss / 1024:.0f} |", flush=True)


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    commands = ["--help", *(f"track {seconds}s.wav" for seconds in (10, 100, 3600)), "track 100s.wav --plot"]
    for takes in ("3-takes", "30-takes"):
        commands += [f"evaluate {takes}", f"calibrate default {takes} -o m", f"train {takes} --steps 20 -o m"]
    with tempfile.TemporaryDirectory() as name:
        write_inputs(folder := Path(name))
        print("| Command | Seconds | Peak MB |\n|---|---|---|")
        report(folder, Path(sys.executable), "-c", "import torch")
        for command in commands:
            report(folder, SPICE, *command.split())


if __name__ == "__main__":
    main()
