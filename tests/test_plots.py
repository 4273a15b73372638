import numpy as np
import pytest

import mgpvol
from mgpvol import InputError, plots


def test_the_band_holds_nine_tenths_of_the_predictions_own_values(singer, sung):
    ax = plots.plot_curve(curve := singer.predict(sung.score), sung=sung)
    points = np.c_[curve.frames.number / 100, curve.inside_notes.sample(1, seed=0)[0]]
    inside = np.any([path.contains_points(points) for path in ax.collections[0].get_paths()], axis=0)
    assert inside.mean() == pytest.approx(0.9, abs=0.03)
    assert "dB" in ax.get_ylabel()


def test_each_experts_ellipse_holds_most_of_its_frames(paper_singer):
    given = plots.new_axes()[0]
    assert plots.plot_gate(paper_singer, given) is given
    points, colours = given.collections[0].get_offsets(), given.collections[0].get_facecolors()
    assert len(points) == len(paper_singer.fitted.y)
    held = 0
    for ellipse in given.patches:
        own = points[(colours[:, :3] == ellipse.get_edgecolor()[:3]).all(axis=1)]
        held += np.sum(np.linalg.norm(ellipse.get_patch_transform().inverted().transform(own), axis=1) < 1)
    assert held / len(points) > 0.75  # Two standard deviations hold 86% of a Gaussian in the plane.
    assert (given.get_xlabel(), given.get_ylabel()) == ("Time since the onset (s)", "Pitch (MIDI number)")


def test_a_gate_of_one_input_is_drawn_against_the_data(takes_folder, takes):
    singer = mgpvol.fit(takes_folder / "tune0.wav", target="volume", concentration=1, sweeps=4, chains=1)
    ax = plots.plot_gate(singer)
    np.testing.assert_allclose(ax.collections[0].get_offsets()[:, 1], takes[0].values, atol=1e-9)
    assert len(ax.containers) == len(np.unique(singer.fitted.posterior.draws[-1].sites["assignment"]))


def test_states_are_drawn_in_a_colour_each(singer, takes):
    for points in (plots.plot_gate(singer).collections[0], plots.plot_assignments(singer, takes[0]).collections[1]):
        levels, colours = points.get_offsets()[:, 1], points.get_facecolors()
        assert (colours[levels.argmin()] != colours[levels.argmax()]).any()


def test_assignments_lie_on_the_sung_contour(paper_singer, takes, sung):
    points = plots.plot_assignments(paper_singer, takes[1]).collections[1].get_offsets()
    np.testing.assert_allclose(points, np.c_[takes[1].frames.number / 100, takes[1].values], atol=1e-9)
    with pytest.raises(InputError, match="unseen: the singer did not learn"):
        plots.plot_assignments(paper_singer, sung)
