import numpy as np
import pytest
from known_singer import KnownSinger

SINGERS = {
    "rising": KnownSinger(per_octave=8, level=(-1, 1), vibrato_rate=(4.8, 5.2), glide_time=(0.1, 0.12)),
    "falling": KnownSinger(per_octave=-3, level=(-1, 1), vibrato_rate=(6.3, 6.7), glide_time=(0.04, 0.06)),
}


@pytest.fixture(scope="session")
def studio(tmp_path_factory):
    """Four songs in a sub-folder for each of two singers, with scores, and a further take of each in new/."""
    folder, rng = tmp_path_factory.mktemp("studio"), np.random.default_rng(0)
    for name, singer in SINGERS.items():
        for k in range(4):
            singer.record(folder / "singers" / name / f"song{k}.wav", rng)
        singer.record(folder / "new" / f"{name}.wav", rng)
    return folder
