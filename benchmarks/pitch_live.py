"""How closely a stream follows the track of the whole file, at each delay, and how fast it runs on one thread."""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from pitch_rivals import load

import spice
from mgpvol.backbone.pitch import to_pitch
from spice.units import RATE

DELAYS = (0.06, 0.12, 1.0)
BLOCK = 256  # Samples, as from a sound card.


def streamed(audio: np.ndarray, delay: float) -> spice.Track:
    stream = spice.Stream(RATE, delay=delay)
    parts = [stream.push(audio[start : start + BLOCK]) for start in range(0, len(audio), BLOCK)]
    return spice.Track.join([*parts, stream.close()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds mir1k and fda")
    parser.add_argument("--every", type=int, default=20, help="take every nth clip of MIR-1K")
    args = parser.parse_args()
    torch.set_num_threads(1)
    sets = [load(args.data / "mir1k/test", args.every, snr) for snr in (None, 0)] + [load(args.data / "fda", 3)]
    wholes = [spice.Track.join([spice.estimate(audio, RATE) for audio, _ in clips]) for clips in sets]
    seconds = sum(len(audio) for clips in sets for audio, _ in clips) / RATE
    print("| Delay | Clean | 0 dB | Speech | Same voicing, clean | × real time |\n" + "|---" * 6 + "|")
    for delay in DELAYS:
        start = time.process_time()
        lives = [spice.Track.join([streamed(audio, delay) for audio, _ in clips]) for clips in sets]
        speed = seconds / (time.process_time() - start)
        shares = [
            np.mean(np.abs(to_pitch(live.frequency) - to_pitch(whole.frequency))[whole.voiced] < 0.5)
            for live, whole in zip(lives, wholes, strict=True)
        ]
        shares.append(np.mean(lives[0].voiced == wholes[0].voiced))
        print(f"| {1000 * delay:.0f} ms | {' | '.join(f'{100 * share:.1f}' for share in shares)} | {speed:.0f} |")


if __name__ == "__main__":
    main()
