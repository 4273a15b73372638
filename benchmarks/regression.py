"""GPMixture on the motorcycle data: held-out log density, and whether its chains agree.

python benchmarks/regression.py DATA
"""

import sys
import time
from pathlib import Path

import numpy as np

import mgpvol


def main(data: Path) -> None:
    times, acceleration = np.loadtxt(data / "mcycle.csv", delimiter=",", skiprows=1).T
    fold = np.arange(len(times)) % 10
    for name, settings in {"mixture": {}, "one expert": {"experts": 1, "sweeps": 100}}.items():
        densities = []
        for held_out in (fold == k for k in range(10)):
            model = mgpvol.GPMixture(**settings).fit(times[~held_out], acceleration[~held_out])
            densities.append(model.predict(times[held_out]).log_prob(acceleration[held_out]))
        print(f"{name}: mean negative log density {-np.concatenate(densities).mean():.3f}", flush=True)
    for seed in range(3):
        start = time.process_time()
        model = mgpvol.GPMixture(chains=4, seed=seed).fit(times, acceleration)
        seconds, worst = time.process_time() - start, mgpvol.diagnose(model.to_arviz()).checks[0]
        print(
            f"seed {seed}: worst R-hat {worst.rhat:.3f}, least ESS {worst.ess / seconds:.1f} per CPU second", flush=True
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
