"""Rebuild the ready-made singers: python benchmarks/ready_made.py DATA

DATA holds nit/train and pjs/train. Their test songs are left out, so that they can judge these singers too.
"""

import sys
from pathlib import Path

import mgpvol
from mgpvol.singing import ready_made

for name in ready_made.NAMES:
    singer = mgpvol.fit(Path(sys.argv[1]) / name / "train", seed=0, most_sweeps=600)
    for target in singer.targets:
        print(name, target.name, mgpvol.diagnose(singer.to_arviz(target.name, checks=False)), sep="\n")
    singer.for_sharing().save(ready_made.FOLDER / f"{name}.mgpvol")
