"""Self-supervised pitch tracking. Names load on first use, so that importing the package is instant."""

from typing import TYPE_CHECKING

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.lazy import lazy_names

if TYPE_CHECKING:
    from spice.calibration import Calibration, calibrate
    from spice.evaluation import Scores, evaluate
    from spice.live import Stream
    from spice.model import Model, load
    from spice.plot import plot_track
    from spice.track import Track
    from spice.tracking import estimate
    from spice.training.run import train

__all__ = [
    "Calibration",
    "InputError",
    "Model",
    "Scores",
    "Stream",
    "Track",
    "calibrate",
    "estimate",
    "evaluate",
    "load",
    "plot_track",
    "train",
]
__getattr__ = lazy_names(
    __name__,
    {
        "Calibration": "calibration",
        "Model": "model",
        "Scores": "evaluation",
        "Stream": "live",
        "Track": "track",
        "calibrate": "calibration",
        "estimate": "tracking",
        "evaluate": "evaluation",
        "load": "model",
        "plot_track": "plot",
        "train": "training.run",
    },
)
