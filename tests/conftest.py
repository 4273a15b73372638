import os
from pathlib import Path

import numpy as np
import pytest

import mgpvol
from mgpvol.api.plan import Plan
from mgpvol.audio.synthetic import SyntheticSinger, random_tune


@pytest.fixture(scope="session")
def data():
    """The folder of real data."""
    if "MGPVOL_DATA" not in os.environ:
        pytest.skip("set MGPVOL_DATA to the folder of real data")
    return Path(os.environ["MGPVOL_DATA"])


@pytest.fixture(scope="session")
def takes_folder(tmp_path_factory):
    """Three recordings of a synthetic singer, with their note tables."""
    folder, rng = tmp_path_factory.mktemp("takes"), np.random.default_rng(1)
    for k in range(3):
        SyntheticSinger().record(random_tune(rng, 3), folder / f"tune{k}.wav", rng)
    return folder


@pytest.fixture(scope="session")
def unseen(tmp_path_factory):
    """Another recording of that singer, with its note table beside it."""
    path, rng = tmp_path_factory.mktemp("unseen") / "unseen.wav", np.random.default_rng(2)
    SyntheticSinger().record(random_tune(rng), path, rng)
    return path


@pytest.fixture(scope="session")
def singer(takes_folder):
    return mgpvol.fit(takes_folder, sweeps=30)


@pytest.fixture(scope="session")
def singer_file(singer, tmp_path_factory):
    singer.save(path := tmp_path_factory.mktemp("singer") / "her.mgpvol")
    return path


@pytest.fixture(scope="session")
def paper_singer(takes_folder):
    return mgpvol.fit(takes_folder, "paper", experts=12, sweeps=8, draws=2)


def observed(folder):
    plan = Plan.of()
    return [plan.targets[0].observe(take) for take in plan.read(folder)]


@pytest.fixture(scope="session")
def takes(takes_folder):
    """The volume in each of the three recordings."""
    return observed(takes_folder)


@pytest.fixture(scope="session")
def sung(unseen):
    """The volume in the other one."""
    return observed(unseen)[0]
