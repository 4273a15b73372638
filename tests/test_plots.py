import numpy as np
import pytest

import spice
from mgpvol import InputError, plots
from mgpvol.singing.takes import read_takes


@pytest.mark.parametrize("which", ["singer", "paper_singer"])
def test_the_gate_shows_every_frame_and_every_occupied_expert(request, which):
    singer, given = request.getfixturevalue(which), plots.new_axes()[0]
    assert plots.plot_gate(singer, given) is given
    assert len(given.collections[0].get_offsets()) == len(singer.time)
    assert len(given.patches) + len(given.containers) == len(np.unique(singer.fitted.draws[-1].assignment))
    assert given.get_xlabel()
    assert given.get_ylabel()


def test_assignments_lie_on_the_sung_contour(paper_singer, takes_folder, unseen):
    take = read_takes(takes_folder, spice.estimate)[1]
    points = plots.plot_assignments(paper_singer, take).collections[1].get_offsets()
    np.testing.assert_allclose(points, np.c_[take.frames.number / 100, take.values], atol=1e-9)
    with pytest.raises(InputError, match="unseen: the singer did not learn"):
        plots.plot_assignments(paper_singer, read_takes(unseen, spice.estimate)[0])


def test_rmse_curves():
    ax = plots.plot_rmse([1, 5], {"a": [3, 2], "b": [4, 1]})
    assert [line.get_ydata().tolist() for line in ax.lines] == [[3, 2], [4, 1]]
    assert [text.get_text() for text in ax.get_legend().texts] == ["a", "b"]
