"""Figures. Each function draws on the matplotlib axes that it is given, or on new ones, and returns them."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Ellipse, Polygon

from mgpvol.analysis.comparison import Comparison
from mgpvol.analysis.evaluation import LEVELS, Evaluation
from mgpvol.analysis.profile import TYPICAL, Profile
from mgpvol.audio.frames import HOP
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, atomic_write
from mgpvol.fonts import Fonts
from mgpvol.singing.curve import Curve
from mgpvol.singing.observations import Observations
from mgpvol.singing.singer import Singer
from mgpvol.singing.state_target import StateTarget

INPUT_LABELS = {
    "position": "Time since the onset (s)",
    "progress": "Share of the note that has passed",
    "pitch": "Pitch (MIDI number)",
    "length": "Note length (s)",
    "trend_value": "Trend alone (sd of the data)",
    "trend_spread": "Expected size of the trend's error (standardised)",
}


def plot_curve(curve: Curve, ax: Axes | None = None, sung: Observations | None = None) -> Axes:
    """The predicted mean and 90% band, with a real performance if one is given."""
    ax = ax or new_axes(size=(11, 3.6))[0]
    ax.fill_between(curve.times, *curve.quantile([0.05, 0.95]), color="C0", alpha=0.25, lw=0, label="90% band")
    ax.plot(curve.times, curve.mean, color="C0", lw=1.3, label="Predicted mean")
    if sung is not None:
        ax.plot(curve.times, sung.timeline(len(curve.times)), color="black", lw=0.7, label="As sung")
    ax.set(xlabel="Time (s)", ylabel=curve.target.label, xlim=(curve.score.onset[0], curve.score.offset[-1]))
    _legend_above(ax)
    return ax


def plot_assignments(singer: Singer, sung: Observations, ax: Axes | None = None, target: str | None = None) -> Axes:
    """A take with its training frames coloured by expert in the last draw, and the predictive band on the rest."""
    if sung.name not in singer.takes:
        choices = ", ".join(singer.takes)
        raise InputError(f"{sung.name}: the singer did not learn from this take; choose one of {choices}")
    model = singer.model(target)
    fitted, take, time = model.training
    trained, assignment = take == singer.takes.index(sung.name), fitted.posterior.last_assignment()
    ax = plot_curve(model.predict(sung.score), ax, sung)
    values = np.interp(time[trained] / HOP, sung.frames.number, sung.values)
    colours = _expert_colours(assignment)[assignment]
    ax.scatter(time[trained], values, 7, colours[trained], zorder=3, lw=0)
    ax.scatter([], [], 12, "grey", label="Training frames, coloured by expert")
    _legend_above(ax)
    return ax


def plot_gate(
    singer: Singer, ax: Axes | None = None, inputs: tuple[int, int] = (0, 1), target: str | None = None
) -> Axes:
    """Two of the gate's inputs, with each frame coloured by its expert in the last draw.

    A gate with one input is drawn against the data, and one of states by each frame's progress through its note.
    A Normal-Wishart gate's Gaussians are drawn out to 2 sd.
    """
    ax, model = ax or new_axes()[0], singer.model(target)
    fitted, has_states = model.training.fitted, isinstance(model, StateTarget)
    columns = ("progress",) if has_states else fitted.model.gate.columns or ()
    sites, assignment = {} if has_states else fitted.posterior.draws[-1].sites, fitted.posterior.last_assignment()
    colours = _expert_colours(assignment)
    points = np.c_[fitted.model.inputs(fitted.X).select(columns), fitted.in_units(fitted.y)][:, inputs]
    ax.scatter(points[:, 0], points[:, 1], 3, colours[assignment], lw=0, alpha=0.6, rasterized=True)
    ax.scatter([], [], 12, "grey", label="Frames, by expert")
    if "gate_mean" in sites:
        for expert in np.unique(assignment):
            mean, spread = sites["gate_mean"][expert], np.linalg.inv(sites["gate_precision"][expert])
            if len(mean) == 1:
                height = points[assignment == expert, 1].mean()
                ax.errorbar(mean, height, xerr=2 * np.sqrt(spread[0]), color=colours[expert], marker="o", mec="black")
            else:
                ax.add_artist(_ellipse(mean[list(inputs)], spread[np.ix_(inputs, inputs)], colours[expert]))
        ax.plot([], [], color="grey", label="Gate, 2 sd")
    labels = [*(INPUT_LABELS.get(name, name) for name in map(str, columns)), model.modelled.label]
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
    errors.set(xticks=[0, 1], xticklabels=["RMSE", "CRPS"], ylabel=f"Held-out error ({evaluation.unit})")
    errors.set_title(evaluation.target.capitalize(), parse_math=False)
    calibration.plot([0, 1], [0, 1], ":", color="grey", label="calibrated")
    calibration.set(xlabel="Level of the predicted quantile", ylabel="Share of frames below it")
    errors.legend()
    calibration.legend()
    return axes


def plot_comparison(comparison: Comparison, axes: Sequence[Axes] | None = None) -> Sequence[Axes]:
    """On four axes, with 90% intervals: a typical note's volume and pitch, and the figures that differ most.

    Where no singer has a typical note, as with copies for sharing, further figures take its place.
    """
    profiles, fonts = comparison.profiles.values(), Fonts()
    axes = axes or new_axes(4, (14, max(3.6, 0.25 * len(profiles))))
    sides = [side for side in TYPICAL if any(side in profile.typical_note for profile in profiles)]
    for ax, side in zip(axes, sides, strict=False):
        for k, profile in enumerate(profiles):
            plot_typical_note(profile, side, ax, f"C{k}")
    names = list(map(fonts.legible, comparison.profiles))
    for ax, figure in zip(axes[len(sides) :], comparison.most_telling(), strict=False):
        for k, profile in enumerate(profiles):
            if found := profile.figures.get(figure):
                ax.plot([found.low, found.high], [k, k], color=f"C{k}")
                ax.plot(found.value, k, "o", color=f"C{k}")
        ax.set(title=figure.label, xlabel=figure.unit, ylim=(len(names) - 0.5, -0.5))
        ax.set_yticks(range(len(names)), names, **fonts.style)
    return axes


def plot_typical_note(profile: Profile, side: str = "volume", ax: Axes | None = None, colour: str = "C0") -> Axes:
    """The volume or the pitch of a singer's usual long note, with its middle stretched to make 0.6 s."""
    ax, unit = ax or new_axes()[0], "dB" if side == "volume" else "cents"
    if side in profile.typical_note:
        low, middle, high = profile.typical_note[side]
        times = HOP * np.arange(len(middle))
        ax.plot(times, middle, color=colour)
        ax.update_datalim([(0, 0)])
        # Few songs give a band so wide that it would flatten the line, so the axes do not follow it.
        band = Polygon(np.c_[np.r_[times, times[::-1]], np.r_[low, high[::-1]]], color=colour, alpha=0.2, lw=0)
        ax.add_artist(band)
    ax.margins(y=0.2)
    ax.set(title=f"Typical note: {side}", xlabel="Time (s)", ylabel=f"From the held {side} ({unit})")
    return ax


def new_axes(columns: int = 1, size: tuple[float, float] = (5.5, 4)) -> list[Axes]:
    """A row of axes on a figure that pyplot does not manage, so that the caller's back end is left alone."""
    return list(Figure(size, layout="constrained").subplots(1, columns, squeeze=False)[0])


def save(ax: Axes, path: PathLike) -> None:
    """Write the figure that holds these axes."""
    assert isinstance(ax.figure, Figure)
    with atomic_write(path) as draft:
        ax.figure.savefig(draft, dpi=110)


def _ellipse(centre: np.ndarray, covariance: np.ndarray, colour: np.ndarray) -> Ellipse:
    """The outline two standard deviations from the centre."""
    variances, directions = np.linalg.eigh(covariance)
    angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
    return Ellipse(tuple(centre), *4 * np.sqrt(variances), angle=angle, fill=False, color=colour)


def _expert_colours(assignment: np.ndarray) -> np.ndarray:
    """Each expert's colour. The largest get the most distinct ones."""
    strong_then_pale = np.r_[0:20:2, 1:20:2]
    palette = np.vstack([colormaps[name](strong_then_pale) for name in ("tab20", "tab20b")])
    sizes = np.bincount(assignment)
    rank = np.argsort(np.argsort(-sizes))
    return palette[rank % len(palette)]


def _legend_above(ax: Axes) -> None:
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False, borderaxespad=0)
