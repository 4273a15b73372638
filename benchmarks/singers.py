"""Which of MIR-1K's singers sang a song? Notes are transcribed, and whole songs are held out.

python benchmarks/singers.py DATA [volume|pitch]

Every singer with three or more songs gets two models, each of which holds out every other song.
"""

import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from mgpvol.analysis.comparison import log_density
from mgpvol.api.plan import Plan
from mgpvol.singing.observations import Observations
from mgpvol.singing.target_model import TargetModel

CLIPS_PER_SONG = 3


def main(data: Path, target: str = "volume") -> None:
    plan = Plan.of(target=target, progress=False)
    (measured,) = plan.targets
    songs: dict[str, dict[str, list[Observations]]] = defaultdict(lambda: defaultdict(list))
    for path in sorted(path for part in ("train", "test") for path in (data / "mir1k" / part).glob("*.flac")):
        singer, song, _ = path.stem.split("_")
        if len(songs[singer][song]) < CLIPS_PER_SONG:
            with tempfile.TemporaryDirectory() as folder:  # Away from its pitch labels, which are not a score.
                songs[singer][song] += map(measured.observe, plan.read(shutil.copy(path, folder)))
    known = {singer: list(own.values()) for singer, own in songs.items() if len(own) >= 3}
    by_song, by_clip = [], []
    for fold in (0, 1):
        training = [[clip for clips in own[1 - fold :: 2] for clip in clips] for own in known.values()]
        models = [TargetModel.learn(takes, measured, chains=1, sweeps=30, draws=2) for takes in training]
        for truth, own in enumerate(known.values()):
            for clips in own[fold::2]:
                densities = np.array([[log_density(model, clip) for model in models] for clip in clips])
                by_clip += list(densities.argmax(axis=1) == truth)
                by_song.append(densities.sum(axis=0).argmax() == truth)
    print(f"{target}: {len(known)} singers, so chance is {1 / len(known):.0%}")
    print(
        f"right for {np.mean(by_song):.0%} of {len(by_song)} songs and {np.mean(by_clip):.0%} of {len(by_clip)} clips"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
