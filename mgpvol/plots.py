"""Figures. Each function draws on the matplotlib axes that it is given, or on new ones, and returns them."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, atomic_write
from mgpvol.singing.comparison import STEPS, TIME_SCALES, Comparison
from mgpvol.singing.curve import Curve
from mgpvol.singing.evaluation import LEVELS, Evaluation
from mgpvol.singing.singer import Singer
from mgpvol.singing.takes import Take
from mgpvol.singing.volume import HOP

VALUE_LABELS = {
    "db": "Volume (dB re the song's median)",
    "linear": "Volume (× the song's median)",
    "cents": "Pitch (cents from the written note)",
}
SHORT_UNITS = {"db": "dB", "linear": "× median", "cents": "cents"}
INPUT_LABELS = {
    "position": "Time since the onset (s)",
    "pitch": "Pitch (MIDI number)",
    "length": "Note length (s)",
    "trend_value": "First-stage trend (sd of the data)",
    "trend_spread": "First-stage error size (standardised)",
}


def plot_curve(curve: Curve, ax: Axes | None = None, sung: Take | None = None) -> Axes:
    """The predicted mean and 90% band, with a real performance if one is given."""
    ax = ax or new_axes(size=(11, 3.6))[0]
    ax.fill_between(curve.times, *curve.quantile([0.05, 0.95]), color="C0", alpha=0.25, lw=0, label="90% band")
    ax.plot(curve.times, curve.mean, color="C0", lw=1.3, label="Predicted mean")
    if sung is not None:
        ax.plot(curve.times, sung.timeline(len(curve.times)), color="black", lw=0.7, label="As sung")
    ax.set(xlabel="Time (s)", ylabel=VALUE_LABELS[curve.quantity], xlim=(curve.score.onset[0], curve.score.offset[-1]))
    _legend_above(ax)
    return ax


def plot_assignments(singer: Singer, sung: Take, ax: Axes | None = None) -> Axes:
    """A take with its training frames coloured by expert in the last draw, and the predictive band on the rest."""
    if sung.name not in singer.takes:
        raise InputError(
            f"{sung.name}: the singer did not learn from this take; choose one of {', '.join(singer.takes)}"
        )
    trained, fitted = singer.take == singer.takes.index(sung.name), singer.fitted
    ax = plot_curve(singer.predict(sung.score), ax, sung)
    values, colours = fitted.centre + fitted.scale * fitted.y[trained], _expert_colours(singer)
    ax.scatter(singer.time[trained], values, 7, colours[fitted.draws[-1].assignment[trained]], zorder=3, lw=0)
    ax.scatter([], [], 12, "grey", label="Training frames, coloured by expert")
    _legend_above(ax)
    return ax


def plot_gate(singer: Singer, ax: Axes | None = None, inputs: tuple[int, int] = (0, 1)) -> Axes:
    """Two of the gate's inputs, with each occupied expert's frames and its 2 sd ellipse in the last draw."""
    ax, draw, settings = ax or new_axes()[0], singer.fitted.draws[-1], singer.fitted.model.settings
    points, colours = settings.gate_inputs(singer.fitted.X)[:, inputs], _expert_colours(singer)
    ax.scatter(points[:, 0], points[:, 1], 3, colours[draw.assignment], lw=0, alpha=0.6, rasterized=True)
    for expert in np.unique(draw.assignment):
        variances, directions = np.linalg.eigh(np.linalg.inv(draw.gate_precision[expert])[np.ix_(inputs, inputs)])
        angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
        centre = tuple(draw.gate_mean[expert, inputs])
        ax.add_artist(Ellipse(centre, *4 * np.sqrt(variances), angle=angle, fill=False, color=colours[expert]))
    ax.scatter([], [], 12, "grey", label="Frames, by expert")
    ax.plot([], [], color="grey", label="Gate, 2 sd")
    names = np.array([*singer.columns, "trend_value", "trend_spread"])[
        list(settings.gate_columns or range(len(singer.columns)))
    ]
    ax.set(**{f"{axis}label": INPUT_LABELS.get(names[k], names[k]) for axis, k in zip("xy", inputs, strict=True)})
    _legend_above(ax)
    return ax


def plot_rmse(
    experts: Sequence[int], rmse: Mapping[str, Sequence[float]], ax: Axes | None = None, unit: str = "dB"
) -> Axes:
    """Held-out RMSE against the number of experts, a line for each label."""
    ax = ax or new_axes()[0]
    for label, values in rmse.items():
        ax.plot(experts, values, marker="o", ms=4, label=label)
    ax.set(xlabel="Experts R", ylabel=f"RMSE ({unit})")
    ax.legend()
    return ax


def plot_evaluation(evaluation: Evaluation, axes: Sequence[Axes] | None = None) -> Sequence[Axes]:
    """On two axes: each method's errors, and how often the truth fell below its quantiles."""
    errors, calibration = axes = axes or new_axes(2, (9, 3.6))
    width = 0.8 / len(evaluation.methods)
    for k, (name, scores) in enumerate(evaluation.methods.items()):
        errors.bar(np.arange(2) + width * (k + 0.5) - 0.4, [scores.rmse, scores.crps], width, label=name)
        calibration.plot(LEVELS, scores.below, label=name)
    errors.set(
        xticks=[0, 1], xticklabels=["RMSE", "CRPS"], ylabel=f"Held-out error ({SHORT_UNITS[evaluation.quantity]})"
    )
    calibration.plot([0, 1], [0, 1], ":", color="grey", label="calibrated")
    calibration.set(xlabel="Level of the predicted quantile", ylabel="Share of frames below it")
    errors.legend()
    calibration.legend()
    return axes


def plot_comparison(comparison: Comparison, axes: Sequence[Axes] | None = None) -> Sequence[Axes]:
    """On four axes: attack, release, the effect of pitch, and the kernel weights, each with its 90% interval."""
    attack, release, by_pitch, scales = axes = axes or new_axes(4, (13, 3.4))
    width, unit = 0.8 / len(comparison.profiles), SHORT_UNITS[comparison.quantity]
    for k, (name, profile) in enumerate(comparison.profiles.items()):
        times = HOP * np.arange(profile.attack.shape[1])
        curves = (attack, times, profile.attack), (release, times - times[-1], profile.release)
        for ax, x, (low, middle, high) in (*curves, (by_pitch, STEPS, profile.by_pitch)):
            ax.fill_between(x, low, high, color=f"C{k}", alpha=0.2, lw=0)
            ax.plot(x, middle, color=f"C{k}", label=" " + name.replace("$", r"\$"))  # Neither maths nor a hidden label.
        low, middle, high = profile.time_scales
        scales.bar(np.arange(len(middle)) + width * (k + 0.5) - 0.4, middle, width, yerr=[middle - low, high - middle])
    attack.set(xlabel="Time since the onset (s)", ylabel=f"Re mid-note ({unit})", title="Attack")
    release.set(xlabel="Time from the offset (s)", ylabel=f"Re mid-note ({unit})", title="Release")
    by_pitch.set(xlabel="Semitones from the middle pitch", ylabel=f"Re the mean ({unit})", title="Against pitch")
    scales.set(xticks=range(len(TIME_SCALES)), ylabel="Share of ψ", xlabel="Time scale", title="Kernel weights")
    scales.set_xticklabels([name.replace(" ", "\n", 1) for name in TIME_SCALES])
    attack.legend()
    return axes


def new_axes(columns: int = 1, size: tuple[float, float] = (5.5, 4)) -> list[Axes]:
    """A row of axes on a figure that pyplot does not manage, so that the caller's back end is left alone."""
    return list(Figure(size, layout="constrained").subplots(1, columns, squeeze=False)[0])


def save(ax: Axes, path: PathLike) -> None:
    """Write the figure that holds these axes."""
    assert isinstance(ax.figure, Figure)
    with atomic_write(path) as draft:
        ax.figure.savefig(draft, dpi=110)


def _expert_colours(singer: Singer) -> np.ndarray:
    """The largest experts get the most distinct colours."""
    rank = np.argsort(np.argsort(-singer.fitted.draws[-1].shares))
    return np.vstack([colormaps[name](range(20))[np.r_[0:20:2, 1:20:2]] for name in ("tab20", "tab20b")])[rank % 40]


def _legend_above(ax: Axes) -> None:
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False, borderaxespad=0)
