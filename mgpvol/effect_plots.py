"""Figures of the terms of a trend."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mgpvol.backbone.errors import InputError
from mgpvol.regression.effects import SHOWN, Effect, Effects

PANELS = 4
MOST_POINTS = 500  # More would hide each other's intervals.


def plot_effects(effects: Effects) -> list[Axes]:
    """On a new figure: the sizes of the largest terms, and the shapes of the first four, with 90% intervals."""
    names = list(effects)[:PANELS]
    figure = Figure((11, 5.5), layout="constrained")
    rows, columns = min(len(names), 2), (len(names) + 1) // 2
    grid = figure.add_gridspec(rows, 1 + columns)
    axes = [_plot_sizes(effects, figure.add_subplot(grid[:, 0]))]
    for k, name in enumerate(names):
        axes.append(plot_effect(effects, name, figure.add_subplot(grid[k // columns, 1 + k % columns])))
    return axes


def plot_effect(effects: Effects, name: str, ax: Axes | None = None) -> Axes:
    """One term along a column of its first factor, coloured by the column of its second if it has one."""
    if name not in effects:
        raise InputError(f"the trend has no term {name!r}; choose from {', '.join(effects)}")
    ax, effect = ax or Figure((5.5, 4), layout="constrained").subplots(), effects[name]
    first, *others = effect.term.factors
    column = min(first.columns, key=lambda column: _roughness(effect, column))
    x = effect.inputs.select([column])[:, 0]
    if others or len(first.columns) > 1 or first.embedding is not None:
        rows = np.unique(np.linspace(0, len(x) - 1, MOST_POINTS).astype(int))
        colours = effect.inputs.select(others[0].columns[:1])[rows, 0] if others else "C0"
        ax.vlines(x[rows], *effect.band[:, rows], color="grey", alpha=0.2, lw=0.8)
        points = ax.scatter(x[rows], effect.mean[rows], 8, colours, lw=0, zorder=3)
        if others:
            ax.figure.colorbar(points, ax=ax, label=str(others[0].columns[0]))
    else:
        rows = np.argsort(x)
        ax.fill_between(x[rows], *effect.band[:, rows], alpha=0.25, lw=0)
        ax.plot(x[rows], effect.mean[rows])
    ax.set(title=name, xlabel=str(column), ylabel=f"Effect ({effects.unit})")
    return ax


def _plot_sizes(effects: Effects, ax: Axes) -> Axes:
    table = effects.table().head(SHOWN)
    ax.hlines(range(len(table)), table["low"], table["high"])
    ax.plot(table["size"], range(len(table)), "o")
    ax.set_yticks(range(len(table)), table.index)
    ax.set(xlabel=f"Standard deviation ({effects.unit})", xlim=(0, None), ylim=(len(table) - 0.5, -0.5))
    return ax


def _roughness(effect: Effect, column: str | int) -> float:
    """The total variation of the mean along a column. It is least along the one that matters most."""
    return float(np.abs(np.diff(effect.mean[np.argsort(effect.inputs.select([column])[:, 0])])).sum())
