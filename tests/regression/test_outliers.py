import numpy as np
import pytest

import mgpvol
from mgpvol.mixture.inputs import Data
from mgpvol.regression.outliers import without_outliers


def table(columns, rows=300):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns))
    return X, np.sin(X[:, 0]), rng.normal(size=rows)


@pytest.mark.parametrize("columns", [1, 3], ids=["exact experts", "on a basis"])
def test_a_typing_error_is_named_and_leaves_the_trend_and_the_bands_alone(columns, caplog, tmp_path):
    X, truth, noise = table(columns)
    y = truth + 0.1 * noise
    y[3] = 9999
    mgpvol.GPMixture(sweeps=30, thinning=1, seed=0).fit(X[:120], y[:120]).save(tmp_path / "table.mgpvol")
    assert "in row 3 " in caplog.text
    prediction = mgpvol.load(tmp_path / "table.mgpvol").predict(X[120:])
    low, high = prediction.quantile([0.05, 0.95])
    assert np.median(np.abs(prediction.mean - truth[120:])) < 0.05
    assert np.median(high - low) == pytest.approx(0.33, abs=0.12)


def test_only_what_x_does_not_account_for_is_an_outlier():
    X, truth, noise = table(2)
    is_rare = np.arange(300) < 5
    X, y = np.c_[X, is_rare], truth + 30 * is_rare + 0.1 * noise
    for ordinary in (y, np.exp(1.3 * X[:, 0]), is_rare):
        assert without_outliers(Data.of(X, ordinary)) is None
    y[[50, 60]] = 9999, -500
    typical = without_outliers(Data.of(X, y)).y
    assert np.flatnonzero(typical != y).tolist() == [50, 60]
    np.testing.assert_allclose(typical[[50, 60]], truth[[50, 60]], atol=0.3)
