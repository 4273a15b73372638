import shutil
from pathlib import Path

import gpytorch
import numpy as np
import pytest
import torch

import mgpvol
import spice
from mgpvol import GPMixture, InputError
from mgpvol.backbone.modelfile import read_model, write_model
from mgpvol.storage.schema import FORMAT_VERSION

X = np.linspace(0, 5, 40)
RELEASED = Path(__file__).parent / "released"


def fitted(**settings):
    return GPMixture(2, sweeps=8, thinning=1, **settings).fit(X, np.sin(X))


@pytest.mark.parametrize(
    "settings",
    [{"exact": False}, {"position_kernels": (gpytorch.kernels.MaternKernel(0.5), gpytorch.kernels.PeriodicKernel())}],
)
def test_a_loaded_mixture_predicts_exactly_the_same(settings, tmp_path):
    (model := fitted(**settings)).save(tmp_path / "m.mgpvol")
    ours, theirs = model.predict(X + 0.3), mgpvol.load(tmp_path / "m.mgpvol").predict(X + 0.3)
    np.testing.assert_array_equal(ours.sample(3, 0), theirs.sample(3, 0))


class Homemade(gpytorch.kernels.RBFKernel):
    pass


ODD_TRANSFORM = gpytorch.kernels.RBFKernel(lengthscale_constraint=gpytorch.constraints.Positive(torch.exp, torch.log))


@pytest.mark.parametrize(("kernel", "words"), [(Homemade(), "Homemade"), (ODD_TRANSFORM, "other values")])
def test_a_kernel_that_a_file_cannot_hold_is_refused_and_loses_nothing(kernel, words, tmp_path):
    (path := tmp_path / "m.mgpvol").write_text("earlier")
    with pytest.raises(InputError, match=f"m.mgpvol: cannot save.*{words}"):
        fitted(position_kernels=(kernel,)).save(path)
    assert path.read_text() == "earlier"


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[-1000] ^= 1
    path.write_bytes(data)


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-10]), "damaged, cut short"),
        (lambda path: path.write_bytes(b""), "damaged, cut short"),
        (flip_a_bit, "damaged"),
        (lambda path: write_model(path, "mgpvol", 99, *read_model(path, "mgpvol", 9)), "format version 99 is newer"),
        (lambda path: spice.load().save(path), "a model for spice"),
        (
            lambda path: write_model(path, "mgpvol", 2, {"root": {"class": "eval", "fields": {}}, "objects": []}, {}),
            "eval",
        ),
    ],
)
def test_a_file_that_cannot_be_opened_is_refused_by_name(spoil, words, tmp_path):
    shutil.copy(RELEASED / "paper-2.mgpvol", path := tmp_path / "m.mgpvol")
    spoil(path)
    with pytest.raises(InputError, match=f"m.mgpvol: .*{words}"):
        mgpvol.load(path)


EVERY_VERSION = [f"{preset}-{version}" for preset in ("default", "paper") for version in range(1, FORMAT_VERSION + 1)]


@pytest.mark.parametrize("name", [*EVERY_VERSION, "states-2", "pitch-2"])
def test_files_of_every_released_format_still_predict_the_same(name):
    path = RELEASED / f"{name}.mgpvol"
    singer, expected = mgpvol.load(path), np.genfromtxt(path.with_suffix(".csv"), delimiter=",", names=True)
    curve = singer.predict(mgpvol.Score([0.1, 0.35, 0.8], [0.25, 0.25, 0.4], [60, 64, 62], ["la", "ta", "mo"]))
    for column, values in {"mean": curve.mean, "q95": curve.quantile(0.95), "phrasing": curve.phrasing}.items():
        np.testing.assert_allclose(values, expected[column], atol=2e-4)
    assert np.isfinite(singer.to_arviz().posterior["probe"]).all()
    assert np.isfinite(curve.sample(1, 0)[0, 10:60]).all()
