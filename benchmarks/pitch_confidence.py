"""How often frames of each confidence are voiced and within 50 cents of their label."""

import argparse
from pathlib import Path

import numpy as np

import spice
from spice.labels import labelled_recordings
from spice.tracking import read_at

EDGES = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="recordings with labels")
    model, files = spice.load(), labelled_recordings(parser.parse_args().folder)
    heard = read_at(model.encoder, [(file.recording, file.times) for file in files])
    right = np.abs(model.pitch(heard.height) - np.concatenate([file.pitch for file in files])) < 0.5
    bands = np.digitize(heard.confidence, EDGES[1:-1])
    print("| Confidence | Frames | Mean confidence | Share right |\n|---|---|---|---|")
    for band in np.unique(bands):
        inside = bands == band
        means = f"{heard.confidence[inside].mean():.2f} | {right[inside].mean():.2f}"
        print(f"| {EDGES[band]}–{EDGES[band + 1]} | {inside.sum()} | {means} |")


if __name__ == "__main__":
    main()
