"""Raw pitch accuracy on solo instruments, played from a sound font that the shipped model never heard."""

import argparse
from pathlib import Path

import numpy as np
from pitch_band import SOLOISTS, solo

import spice
from mgpvol.backbone.pitch import to_pitch
from spice.units import RATE

SECONDS, HOP = 20, 0.02


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--font", type=Path, default=Path("/usr/share/sounds/sf2/TimGM6mb.sf2"))
    parser.add_argument("--model", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, model, rows = np.random.default_rng(args.seed), spice.load(args.model), []
    print("| Instrument | Raw pitch accuracy | Voicing recall |\n|---|---|---|")
    for name in SOLOISTS:
        audio, written, _ = solo(name, args.font, SECONDS, np.arange(SECONDS / HOP) * HOP, rng)
        track = spice.estimate(audio, RATE, hop=HOP, model=model)
        sounding = np.flatnonzero(~np.isnan(written[: len(track.times)]))
        right = np.abs(to_pitch(track.frequency[sounding]) - written[sounding]) < 0.5
        rows.append((100 * right.mean(), 100 * track.voiced[sounding].mean()))
        print("| {} | {:.1f} | {:.1f} |".format(name, *rows[-1]))
    print("| mean | {:.1f} | {:.1f} |".format(*np.mean(rows, axis=0)))


if __name__ == "__main__":
    main()
