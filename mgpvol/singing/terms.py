"""The terms of the default model: shapes in time, crossed with what the score says about each note."""

from collections.abc import Iterable, Mapping

from mgpvol.mixture.basis import Term
from mgpvol.mixture.factor import Factor
from mgpvol.mixture.kernels import linear, matern, rbf
from mgpvol.singing.contexts import extra_contexts
from mgpvol.singing.phonetics import CONSONANT_FEATURES, DEPTH, VOWEL_FEATURES

RANGED = ("pitch", "log_length", "pace")  # Beyond the training range of these, the band widens.
# Each in its column's unit: semitones, log seconds, or steps.
LENGTHSCALES = {
    "pitch": 6.0, "relative_pitch": 12.0, "register": 6.0, "log_length": 1.0, "pace": 0.7, "phrase_since": 1.0,
    "phrase_until": 1.0, "step_from": 1.0, "step_to": 1.0, "phrase_place": 0.2,
}  # fmt: skip
# A note in its tune, by several contexts together. A phrase that comes again is sung much as it was before.
MOTIF = {"pitch": 3.0, "log_length": 0.4, "pitch_from": 3.0, "pitch_to": 3.0, "length_to": 1.0, "phrase_place": 0.5}
MOTIF_RANK = 50
# Of each lengthscale, or a semitone. The notes themselves would spell out the tunes in a shared file.
MOTIF_BLUR = 0.35
# Crossed terms take a coarser view of these, which keeps the basis small.
ROUGH = ("pitch", "relative_pitch", "log_length", "pace", "step_from", "step_to")
FINE, COARSE = 0.005, 0.03  # Tolerances of the bases.
EXTRA_VARIANCE = 0.1  # Of the terms of a score's extra column.
LINEAR = (
    "rest_before", "rest_after", "leap_from", "leap_to", "rise_from", "repeated_from", "repeated_to", "lingering",
    "phrase_grid", "breath",
)  # fmt: skip


def term_name(row: str) -> str:
    """The name of the term that a row of a table lists."""
    return " × ".join(row.split())


def listed_terms(rows: Iterable[str], novelty: float) -> tuple[Term, ...]:
    """A term of unit variance for each row, and one that widens the band for each of RANGED."""
    shapes, contexts, ranged = shape_factors(), context_factors(), [f"level {name}" for name in RANGED]
    terms = []
    for row in dict.fromkeys([*rows, *ranged]):
        shape, *crossed = row.split()
        factors = tuple(contexts[name] for name in crossed)
        terms.append(Term(term_name(row), shapes[shape], factors, 1, novelty if row in ranged else 0, optional=True))
    return tuple(terms)


def extra_terms(extras: Mapping[str, float]) -> tuple[Term, ...]:
    """The terms of the scores' extra columns, of which `extras` gives the standard deviations."""
    return tuple(
        Term(
            f"level × {column}",
            None,
            (Factor(rbf(2 * spread), (column,), tolerance=FINE),),
            EXTRA_VARIANCE,
            optional=True,
        )
        for extra, spread in extras.items()
        for column in extra_contexts(extra)
    )


def trend_columns(extras: Mapping[str, float]) -> tuple[str, ...]:
    """The columns of X that the terms may use. Settings can give columns by their places here."""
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
        "early": Factor(rbf(0.06, columns=[0]) * linear(columns=[1]), ("position", "early")),
        "release": Factor(rbf(0.5, columns=[0]) * linear(columns=[1]), ("until", "releasing"), tolerance=0.01),
        # Coarser views, for terms whose contexts are wide.
        "late": Factor(rbf(0.7, columns=[0]) * linear(columns=[1]), ("until", "near_offset"), tolerance=COARSE),
        "sweep": Factor(rbf(0.6), ("progress",), tolerance=COARSE),
    }


def context_factors() -> dict[str, Factor]:
    """The contexts of a note, by the names that tables of crossings use."""
    factors = {name: Factor(rbf(lengthscale), (name,), tolerance=FINE) for name, lengthscale in LENGTHSCALES.items()}
    for name in ROUGH:
        factors[f"rough_{name}"] = Factor(rbf(2 * LENGTHSCALES[name]), (name,), rank=3, tolerance=COARSE)
    # A vowel's formants favour some notes over their neighbours, and a singer may be out of tune on just one.
    factors["mid_pitch"] = Factor(rbf(4.0), ("pitch",), tolerance=COARSE)
    factors["fine_pitch"] = Factor(rbf(2.0), ("pitch",), tolerance=COARSE)
    blur = tuple(MOTIF_BLUR * lengthscale for lengthscale in MOTIF.values())
    factors["motif"] = Factor(matern(*MOTIF.values()), tuple(MOTIF), rank=MOTIF_RANK, tolerance=1e-3, blur=blur)
    for name in LINEAR:
        factors[name] = Factor(linear(), (name,))
    for name in ("opening", "closing", "coda"):
        factors[name] = Factor(rbf(1.0), (name,), embedding=CONSONANT_FEATURES)
        factors[f"{name}_depth"] = Factor(linear(), (name,), embedding=DEPTH[:, None])
    for name in ("vowel", "vowel_before", "vowel_after"):
        factors[name] = Factor(rbf(0.7), (name,), embedding=VOWEL_FEATURES)
    return factors
