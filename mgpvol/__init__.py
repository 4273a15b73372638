"""Bayesian models of expressive singing. Names load on first use, so that importing the package is instant."""

from typing import TYPE_CHECKING

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.lazy import lazy_names

if TYPE_CHECKING:
    from mgpvol.api.comparison import compare
    from mgpvol.api.models import fit, load
    from mgpvol.api.outputs import sing, write_curve, write_performance
    from mgpvol.api.recordings import apply, transcribe
    from mgpvol.api.research import analyse
    from mgpvol.api.studies import evaluate
    from mgpvol.audio.volume import volume
    from mgpvol.diagnostics.convergence import diagnose
    from mgpvol.inference.gibbs.kernel import GibbsEM
    from mgpvol.inference.settings import EngineSettings
    from mgpvol.mixture.basis import Term
    from mgpvol.mixture.experts.base import Experts
    from mgpvol.mixture.experts.exact import ExactExperts
    from mgpvol.mixture.experts.on_basis import BasisExperts
    from mgpvol.mixture.factor import Factor
    from mgpvol.mixture.gates.base import Gate
    from mgpvol.mixture.gates.normal_wishart import NormalWishartGate
    from mgpvol.mixture.gates.softmax import GPGate
    from mgpvol.mixture.likelihoods.base import Likelihood
    from mgpvol.mixture.likelihoods.normal import NormalLikelihood
    from mgpvol.mixture.likelihoods.scale_mixture import ScaleMixture
    from mgpvol.mixture.likelihoods.student import StudentTLikelihood
    from mgpvol.mixture.model import MixtureModel
    from mgpvol.mixture.priors import VariancePrior
    from mgpvol.mixture.settings import ModelSettings
    from mgpvol.mixture.states.model import StateModel
    from mgpvol.mixture.states.state import State
    from mgpvol.regression import GPMixture
    from mgpvol.score.export import read_dynamics, write_dynamics
    from mgpvol.score.formats import read_score
    from mgpvol.score.notes import Score
    from mgpvol.singing.curve import Curve
    from mgpvol.singing.performance import Performance
    from mgpvol.singing.singer import Singer
    from mgpvol.singing.strengths import Strengths
    from mgpvol.singing.targets.base import Target
    from mgpvol.storage.schema import stored

_MODULES = {
    "BasisExperts": "mixture.experts.on_basis",
    "Curve": "singing.curve",
    "EngineSettings": "inference.settings",
    "ExactExperts": "mixture.experts.exact",
    "Experts": "mixture.experts.base",
    "Factor": "mixture.factor",
    "GPGate": "mixture.gates.softmax",
    "GPMixture": "regression",
    "Gate": "mixture.gates.base",
    "GibbsEM": "inference.gibbs.kernel",
    "Likelihood": "mixture.likelihoods.base",
    "MixtureModel": "mixture.model",
    "ModelSettings": "mixture.settings",
    "NormalLikelihood": "mixture.likelihoods.normal",
    "NormalWishartGate": "mixture.gates.normal_wishart",
    "Performance": "singing.performance",
    "ScaleMixture": "mixture.likelihoods.scale_mixture",
    "Score": "score.notes",
    "Singer": "singing.singer",
    "State": "mixture.states.state",
    "StateModel": "mixture.states.model",
    "Strengths": "singing.strengths",
    "StudentTLikelihood": "mixture.likelihoods.student",
    "Target": "singing.targets.base",
    "Term": "mixture.basis",
    "VariancePrior": "mixture.priors",
    "analyse": "api.research",
    "apply": "api.recordings",
    "compare": "api.comparison",
    "diagnose": "diagnostics.convergence",
    "evaluate": "api.studies",
    "fit": "api.models",
    "load": "api.models",
    "read_dynamics": "score.export",
    "read_score": "score.formats",
    "sing": "api.outputs",
    "stored": "storage.schema",
    "transcribe": "api.recordings",
    "volume": "audio.volume",
    "write_curve": "api.outputs",
    "write_dynamics": "score.export",
    "write_performance": "api.outputs",
}
__all__ = ["InputError", *_MODULES]
__getattr__ = lazy_names(__name__, _MODULES)
