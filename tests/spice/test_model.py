from pathlib import Path

import numpy as np
import pytest

import spice
from mgpvol.backbone.modelfile import write_model
from spice.model import SHIPPED, VERSION


def test_the_shipped_weights_are_small():
    assert SHIPPED.stat().st_size < 1e6


def test_a_file_of_format_1_still_predicts_the_same():
    time = np.arange(32000) / 16000
    audio = sum(np.sin(2 * np.pi * k * 196 * time) / k for k in (1, 2, 3))
    track = spice.estimate(audio, 16000, model=Path(__file__).with_name("format-1.spice"))
    assert (track.frequency[100], track.confidence[100]) == pytest.approx((198.183, 0.832), rel=1e-3)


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
