"""Bayesian models of expressive singing. Names load on first use, so that importing the package is instant."""

from typing import TYPE_CHECKING

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.lazy import lazy_names

if TYPE_CHECKING:
    from mgpvol.api.models import fit, load
    from mgpvol.api.outputs import write_curve
    from mgpvol.api.recordings import apply, transcribe
    from mgpvol.api.studies import compare, evaluate
    from mgpvol.audio.volume import volume
    from mgpvol.inference.diagnosis import diagnose
    from mgpvol.inference.kernel import GibbsEM
    from mgpvol.inference.settings import EngineSettings
    from mgpvol.mixture.basis import Factor, Term
    from mgpvol.mixture.model import MixtureModel
    from mgpvol.mixture.settings import ModelSettings
    from mgpvol.regression import GPMixture
    from mgpvol.score.export import read_dynamics, write_dynamics
    from mgpvol.score.formats import read_score
    from mgpvol.score.notes import Score
    from mgpvol.singing.curve import Curve
    from mgpvol.singing.singer import Singer

_MODULES = {
    "Curve": "singing.curve",
    "EngineSettings": "inference.settings",
    "Factor": "mixture.basis",
    "GPMixture": "regression",
    "GibbsEM": "inference.kernel",
    "MixtureModel": "mixture.model",
    "ModelSettings": "mixture.settings",
    "Score": "score.notes",
    "Singer": "singing.singer",
    "Term": "mixture.basis",
    "apply": "api.recordings",
    "compare": "api.studies",
    "diagnose": "inference.diagnosis",
    "evaluate": "api.studies",
    "fit": "api.models",
    "load": "api.models",
    "read_dynamics": "score.export",
    "read_score": "score.formats",
    "transcribe": "api.recordings",
    "volume": "audio.volume",
    "write_curve": "api.outputs",
    "write_dynamics": "score.export",
}
__all__ = ["InputError", *_MODULES]
__getattr__ = lazy_names(__name__, _MODULES)
