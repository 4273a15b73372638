from pathlib import Path

import numpy as np
import pytest

import spice
from mgpvol.backbone.modelfile import write_model
from spice.model import SHIPPED, VERSION


def test_the_shipped_weights_are_small():
    assert SHIPPED.stat().st_size < 1e6


@pytest.mark.parametrize(
    ("name", "frequency", "confidence"),
    [
        # As the release that wrote each file tracked this glide.
        ("format-1.spice", [228.888, 242.524, 226.832, 195.263], [0.841, 0.856, 0.854, 0.815]),
        ("format-1-harmonic.spice", [227.542, 241.275, 225.524, 193.7], [1, 0.999, 1, 1]),
        ("format-2.spice", [230.817, 244.795, 228.852, 196.43], [1.0, 1.0, 1.0, 0.999]),
    ],
)
def test_earlier_files_still_track_the_same_and_survive_saving(tmp_path, name, frequency, confidence):
    hertz = 196 * 2 ** (0.3 * np.sin(2 * np.arange(32000) / 16000))
    audio = sum(np.sin(2 * np.pi * k * np.cumsum(hertz) / 16000) / k for k in (1, 2, 3))
    spice.load(Path(__file__).with_name(name)).save(tmp_path / "again.spice")
    for model in Path(__file__).with_name(name), tmp_path / "again.spice":
        track = spice.estimate(audio, 16000, model=model)
        np.testing.assert_allclose(track.frequency[40::40], frequency, rtol=5e-4)
        np.testing.assert_allclose(track.confidence[40::40], confidence, atol=2e-3)


@pytest.mark.parametrize(
    ("kind", "version", "message"),
    [("mgpvol", 1, "a model for mgpvol"), ("spice", VERSION + 1, "newer"), ("spice", VERSION, "does not know")],
)
def test_other_files_are_refused_by_name(tmp_path, kind, version, message):
    write_model(tmp_path / "m", kind, version, {"encoder": "other"}, {"a": np.zeros(1)})
    with pytest.raises(spice.InputError, match=f"m: .*{message}"):
        spice.load(tmp_path / "m")


def test_a_truncated_file_is_refused(tmp_path):
    (tmp_path / "m").write_bytes(SHIPPED.read_bytes()[:-10])
    with pytest.raises(spice.InputError, match="cut short"):
        spice.load(tmp_path / "m")
