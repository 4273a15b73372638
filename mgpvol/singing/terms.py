"""The terms of the default trend: shapes in time, crossed with what the score says about each note."""

from collections.abc import Mapping, Sequence

from mgpvol.mixture.basis import Term
from mgpvol.mixture.factor import Factor
from mgpvol.mixture.kernels import linear, rbf
from mgpvol.singing.contexts import extra_contexts
from mgpvol.singing.phonetics import CONSONANT_FEATURES, DEPTH, VOWEL_FEATURES

# For each shape in time, the contexts that it is crossed with, and the variance that each term starts from.
# Spaces part the contexts of one term, and "" is the shape alone. The values come from cross-validation.
Crossings = Mapping[str, Mapping[str, float]]
TREND: Crossings = {
    "level": {
        "": 0.01, "relative_pitch": 0.3, "pitch": 0.01, "register": 0.01, "log_length": 0.003, "pace": 0.003,
        "phrase_since": 0.01, "phrase_until": 0.003, "step_from": 0.003, "step_to": 0.003, "vowel": 0.04,
        "vowel rough_pitch": 0.003, "opening": 0.003,
    },
    "onset": {
        "": 0.003, "opening": 0.01, "opening_depth": 0.1, "rest_before": 0.01, "rough_step_from": 0.01, "vowel": 0.01,
        "vowel_before": 0.003, "opening_depth rough_log_length": 0.01,
    },
    "offset": {
        "": 0.003, "closing": 0.1, "closing_depth": 0.5, "rest_after": 0.01, "rough_step_to": 0.01, "vowel": 0.01,
        "vowel_after": 0.01, "coda_depth": 0.03, "closing_depth rough_log_length": 0.03,
        "closing_depth rough_pace": 0.03,
    },
    "since": {"": 0.01, "rest_before": 0.01},
    "until": {"": 0.01, "rest_after": 0.1, "rest_after rough_log_length": 0.01},
    "progress": {"": 0.03, "rough_log_length": 0.01, "rest_after": 0.03, "closing_depth": 0.1},
}  # fmt: skip
# These pay only with a corpus to learn from.
CORPUS_TREND: Crossings = {
    "onset": {"opening_depth vowel": 0.01, "opening_depth rest_before": 0.01},
    "offset": {
        "closing_depth rough_relative_pitch": 0.1,
        "closing_depth vowel": 0.03,
        "closing_depth vowel_after": 0.03,
    },
    "progress": {"vowel": 0.01},
}
RANGED = ("pitch", "log_length", "pace")  # Beyond the training range of these, the band widens.
# Each in its column's unit: semitones, log seconds, or steps.
LENGTHSCALES = {
    "pitch": 6.0, "relative_pitch": 12.0, "register": 6.0, "log_length": 1.0, "pace": 0.7, "phrase_since": 1.0,
    "phrase_until": 1.0, "step_from": 1.0, "step_to": 1.0,
}  # fmt: skip
# Crossed terms take a coarser view of these, which keeps the basis small.
ROUGH = ("pitch", "relative_pitch", "log_length", "pace", "step_from", "step_to")
FINE, COARSE = 0.005, 0.03  # Tolerances of the bases.
EXTRA_VARIANCE = 0.03  # Where the term of a score's extra column starts.


def trend_terms(tables: Sequence[Crossings], extras: Mapping[str, float], novelty: float) -> tuple[Term, ...]:
    """The terms that the tables list. `extras` gives the standard deviation of each extra column of the scores."""
    shapes, contexts, terms = shape_factors(), context_factors(), []
    for table in tables:
        for shape, row in table.items():
            for crossed, variance in row.items():
                name, factors = " × ".join([shape, *crossed.split()]), tuple(contexts[one] for one in crossed.split())
                is_ranged = shape == "level" and crossed in RANGED
                terms.append(Term(name, shapes[shape], factors, variance, novelty if is_ranged else 0, optional=True))
    for extra, spread in extras.items():
        for column in extra_contexts(extra):
            factor = Factor(rbf(2 * spread), (column,), tolerance=FINE)
            terms.append(Term(f"level × {column}", None, (factor,), EXTRA_VARIANCE, optional=True))
    return tuple(terms)


def trend_columns(extras: Mapping[str, float]) -> tuple[str, ...]:
    """The columns of X that `trend_terms` may use. Settings can give columns by their places here."""
    factors = [*filter(None, shape_factors().values()), *context_factors().values()]
    used = [str(column) for factor in factors for column in factor.columns]
    of_extras = [column for extra in extras for column in extra_contexts(extra)]
    return tuple(dict.fromkeys(["position", "since", "until", *used, *of_extras]))


def shape_factors() -> dict[str, Factor | None]:
    """The shapes in time. Those of the onset and the offset fade out away from that edge of the note."""
    return {
        "level": None,
        "onset": Factor(rbf(0.4, columns=[0]) * linear(columns=[1]), ("since", "near_onset"), tolerance=FINE),
        "offset": Factor(rbf(0.28, columns=[0]) * linear(columns=[1]), ("until", "near_offset"), tolerance=FINE),
        "since": Factor(rbf(1.0), ("since",)),
        "until": Factor(rbf(0.6), ("until",)),
        "progress": Factor(rbf(0.3), ("progress",)),
    }


def context_factors() -> dict[str, Factor]:
    """The contexts of a note, by the names that tables of crossings use."""
    factors = {name: Factor(rbf(lengthscale), (name,), tolerance=FINE) for name, lengthscale in LENGTHSCALES.items()}
    for name in ROUGH:
        factors[f"rough_{name}"] = Factor(rbf(2 * LENGTHSCALES[name]), (name,), rank=3, tolerance=COARSE)
    for name in ("rest_before", "rest_after", "leap_from", "leap_to"):
        factors[name] = Factor(linear(), (name,))
    for name in ("opening", "closing", "coda"):
        factors[name] = Factor(rbf(1.0), (name,), embedding=CONSONANT_FEATURES)
        factors[f"{name}_depth"] = Factor(linear(), (name,), embedding=DEPTH[:, None])
    for name in ("vowel", "vowel_before", "vowel_after"):
        factors[name] = Factor(rbf(0.7), (name,), embedding=VOWEL_FEATURES)
    return factors
