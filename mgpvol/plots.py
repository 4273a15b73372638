"""Figures. Each function draws on the matplotlib axes that it is given, or on new ones, and returns them."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse

from mgpvol.analysis.comparison import STEPS, TIME_SCALES, Comparison
from mgpvol.analysis.evaluation import LEVELS, UNITS, Evaluation
from mgpvol.audio.frames import HOP
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, atomic_write
from mgpvol.singing.curve import Curve
from mgpvol.singing.singer import Singer
from mgpvol.singing.takes import Take

VALUE_LABELS = {
    "db": "Volume (dB re the song's median)",
    "linear": "Volume (× the song's median)",
    "cents": "Pitch (cents from the written note)",
}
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
    """Two of the gate's inputs, with each occupied expert's frames and its 2 sd ellipse in the last draw.

    A gate with a single input is drawn against the data, with bars in place of ellipses.
    """
    fitted, colours = singer.fitted, _expert_colours(singer)
    ax, draw, settings = ax or new_axes()[0], fitted.draws[-1], fitted.model.settings
    names = [*singer.columns, "trend_value", "trend_spread"]
    labels = [INPUT_LABELS.get(names[k], names[k]) for k in settings.gate_columns or range(len(singer.columns))]
    points = np.c_[settings.gate_inputs(fitted.X), fitted.centre + fitted.scale * fitted.y][:, inputs]
    ax.scatter(points[:, 0], points[:, 1], 3, colours[draw.assignment], lw=0, alpha=0.6, rasterized=True)
    for expert in np.unique(draw.assignment):
        mean, spread = draw.gate_mean[expert], np.linalg.inv(draw.gate_precision[expert])
        if len(mean) == 1:
            height = points[draw.assignment == expert, 1].mean()
            ax.errorbar(mean, height, xerr=2 * np.sqrt(spread[0]), color=colours[expert], marker="o", mec="black")
        else:
            variances, directions = np.linalg.eigh(spread[np.ix_(inputs, inputs)])
            angle, centre = np.degrees(np.arctan2(directions[1, 0], directions[0, 0])), tuple(mean[list(inputs)])
            ax.add_artist(Ellipse(centre, *4 * np.sqrt(variances), angle=angle, fill=False, color=colours[expert]))
    ax.scatter([], [], 12, "grey", label="Frames, by expert")
    ax.plot([], [], color="grey", label="Gate, 2 sd")
    labels.append(VALUE_LABELS[singer.quantity])
    ax.set(xlabel=labels[inputs[0]], ylabel=labels[inputs[1]])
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
    errors.set(xticks=[0, 1], xticklabels=["RMSE", "CRPS"], ylabel=f"Held-out error ({UNITS[evaluation.quantity]})")
    calibration.plot([0, 1], [0, 1], ":", color="grey", label="calibrated")
    calibration.set(xlabel="Level of the predicted quantile", ylabel="Share of frames below it")
    errors.legend()
    calibration.legend()
    return axes


def plot_comparison(comparison: Comparison, axes: Sequence[Axes] | None = None) -> Sequence[Axes]:
    """On four axes: attack, release, the effect of pitch, and the kernel weights, each with its 90% interval."""
    attack, release, by_pitch, scales = axes = axes or new_axes(4, (13, 3.4))
    width, unit = 0.8 / len(comparison.profiles), UNITS[comparison.quantity]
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
