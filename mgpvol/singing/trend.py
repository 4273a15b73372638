"""The terms of the default trend: shapes in time, crossed with what the score says about each note."""

from collections.abc import Mapping, Sequence
from typing import Any

from gpytorch.kernels import Kernel

from mgpvol.mixture.basis import Factor, Term
from mgpvol.mixture.kernels import linear, rbf
from mgpvol.singing.context import extra_contexts
from mgpvol.singing.phonetics import CONSONANT_FEATURES, DEPTH, VOWEL_FEATURES

Table = dict[str, dict[str, float]]

# For each shape in time, the contexts that it is crossed with, and the variance that each term starts from.
TREND: Table = {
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
CORPUS_TREND: Table = {
    "onset": {"opening_depth vowel": 0.01, "opening_depth rest_before": 0.01},
    "offset": {
        "closing_depth rough_relative_pitch": 0.1,
        "closing_depth vowel": 0.03,
        "closing_depth vowel_after": 0.03,
    },
    "progress": {"vowel": 0.01},
}
# Pitch glides between notes, by an amount that grows with the leap.
PITCH_TREND: Table = {
    "onset": {"leap_from": 0.1, "leap_from opening_depth": 0.03, "leap_from rough_log_length": 0.01},
    "offset": {"leap_to": 1.0, "leap_to closing_depth": 0.1, "leap_to rough_log_length": 0.1},
}
RANGED = ("pitch", "log_length", "pace")  # Beyond the training range of these, the band widens.
LENGTHSCALES = {
    "pitch": 6.0, "relative_pitch": 12.0, "register": 6.0, "log_length": 1.0, "pace": 0.7, "phrase_since": 1.0,
    "phrase_until": 1.0, "step_from": 1.0, "step_to": 1.0,
}  # fmt: skip
# Crossed terms take a coarser view of these, which keeps the basis small.
ROUGH = ("pitch", "relative_pitch", "log_length", "pace", "step_from", "step_to")


def trend_terms(
    tables: Sequence[Table], extras: Mapping[str, float], novelty: float
) -> tuple[tuple[str, ...], tuple[Term, ...]]:
    """The names of the columns of X, and the terms. `extras` gives the spread of each extra column of the scores."""
    columns = ["position", "since", "until"]

    def factor(kernel: Kernel, *names: str, **options: Any) -> Factor:
        columns.extend(name for name in names if name not in columns)
        return Factor(kernel, tuple(map(columns.index, names)), **options)

    shapes = {
        "level": None,
        "onset": factor(rbf(0.4, columns=[0]) * linear(columns=[1]), "since", "near_onset", tolerance=0.005),
        "offset": factor(rbf(0.28, columns=[0]) * linear(columns=[1]), "until", "near_offset", tolerance=0.005),
        "since": factor(rbf(1.0), "since"),
        "until": factor(rbf(0.6), "until"),
        "progress": factor(rbf(0.3), "progress"),
    }
    contexts = {name: factor(rbf(lengthscale), name, tolerance=0.005) for name, lengthscale in LENGTHSCALES.items()}
    contexts |= {f"rough_{name}": factor(rbf(2 * LENGTHSCALES[name]), name, rank=3, tolerance=0.03) for name in ROUGH}
    contexts |= {name: factor(linear(), name) for name in ("rest_before", "rest_after", "leap_from", "leap_to")}
    for name in ("opening", "closing", "coda"):
        contexts[name] = factor(rbf(1.0), name, embedding=CONSONANT_FEATURES)
        contexts[f"{name}_depth"] = factor(linear(), name, embedding=DEPTH[:, None])
    for name in ("vowel", "vowel_before", "vowel_after"):
        contexts[name] = factor(rbf(0.7), name, embedding=VOWEL_FEATURES)
    terms = [
        Term(
            " × ".join([shape, *crossed.split()]),
            shapes[shape],
            tuple(contexts[name] for name in crossed.split()),
            variance,
            novelty if shape == "level" and crossed in RANGED else 0,
        )
        for table in tables
        for shape, row in table.items()
        for crossed, variance in row.items()
    ]
    for extra, spread in extras.items():
        for name in extra_contexts(extra):
            terms.append(Term(f"level × {name}", None, (factor(rbf(2 * spread), name, tolerance=0.005),), 0.03))
    return tuple(columns), tuple(terms)
