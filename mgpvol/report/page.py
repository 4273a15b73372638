"""The report's page. The template escapes every name, lyric and message, and the page runs no script."""

import base64
import io
from collections.abc import Mapping, Sequence
from importlib import resources

import jinja2
import numpy as np
from matplotlib import rc_context

from mgpvol import plots
from mgpvol.alignment.corpus import Corpus
from mgpvol.alignment.takes import Take
from mgpvol.alignment.wording import count
from mgpvol.analysis import wording
from mgpvol.analysis.comparison import Comparison
from mgpvol.analysis.profile import Profile, profiles_of
from mgpvol.analysis.trial import Trial
from mgpvol.audio.frames import HOP
from mgpvol.report.forest import Forest

FIGURE_INCHES = (3.9, 2.7)  # Its text can be read at a phone's width.
OPENING_NOTES = 12

Trials = Mapping[str, Sequence[Trial | str]]  # For each singer, the trial of each target, or why there is none.


def report_page(title: str, corpus: Corpus, trials: Trials) -> str:
    """The whole page as HTML."""
    comparison = Comparison(profiles_of(corpus))
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals |= {"count": count, "with_interval": wording.with_interval, "known": np.isfinite}
    environment.filters |= {"typical_note": _typical_note, "seconds": _seconds, "opening": _opening}
    files = resources.files(__package__)
    return environment.from_string((files / "page.html").read_text("utf-8")).render(
        title=title,
        style=(files / "page.css").read_text("utf-8"),
        corpus=corpus,
        takes=[take for takes in corpus.singers.values() for take in takes],
        profiles=comparison.profiles,
        forests=[Forest.of(comparison, figure) for figure in comparison.figures],
        differences=wording.difference_sentences(comparison),
        limits=wording.limits(comparison),
        trials=trials,
    )


def _typical_note(profile: Profile, side: str) -> str:
    """The figure as a data URL."""
    ax, drawing = plots.new_axes(size=FIGURE_INCHES)[0], io.BytesIO()
    plots.plot_typical_note(profile, side, ax).spines[["top", "right"]].set_visible(False)
    with rc_context({"svg.hashsalt": side}):  # With no date either, the same folder gives the same page.
        ax.figure.canvas.print_figure(drawing, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode()


def _seconds(take: Take) -> float:
    return len(take.level) * HOP


def _opening(take: Take) -> str:
    return " ".join(filter(None, take.score.lyric[:OPENING_NOTES]))
