import gc
import json
import logging
import shutil
import subprocess
import sys

import arviz
import numpy as np
import pytest
import soundfile
from matplotlib.image import imread

import mgpvol
from mgpvol.cli import main


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Run the program in `tmp_path`, and return its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    for name in ("handlers", "propagate", "level"):
        monkeypatch.setattr(log := logging.getLogger("mgpvol"), name, getattr(log, name))
    for name in ("freeze", "set_threshold"):
        monkeypatch.setattr(gc, name, lambda *_: None)

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["mgpvol", *map(str, words)])
        with pytest.raises(SystemExit) as exit:
            main()
        return exit.value.code, *capsys.readouterr()

    return run


@pytest.fixture
def model(singer_file):
    return singer_file


def table(path):
    return np.genfromtxt(path, delimiter=",", names=True)


def test_fit_predict_and_diagnose_with_the_papers_preset(run, takes_folder, unseen, tmp_path):
    assert run("fit", takes_folder, "--preset", "paper", "--experts", 20, "--sweeps", 8, "-o", "m.mgpvol")[:2] == (
        0,
        "",
    )
    assert run("predict", "m.mgpvol", unseen.with_suffix(".csv"), "-o", "curve.csv", "--plot", "curve.png")[0] == 0
    expected = mgpvol.load("m.mgpvol").predict(unseen.with_suffix(".csv")).mean
    np.testing.assert_allclose(table("curve.csv")["mean"], expected, atol=1e-4)
    assert imread("curve.png").std() > 0
    status, report, _ = run("diagnose", "m.mgpvol", "-o", "trace.nc")
    assert (status, "R-hat" in report, "stochastic EM" in report) == (0, True, True)
    assert arviz.from_netcdf("trace.nc").posterior["weights"].shape == (2, 4, 20, 30)
    assert {path.name for path in tmp_path.iterdir()} == {"m.mgpvol", "curve.csv", "curve.png", "trace.nc"}


@pytest.mark.parametrize("suffix", [".mid", ".ustx"])
@pytest.mark.parametrize("sample", [[], ["--sample", 3]], ids=["mean", "sample"])
def test_exports_hold_the_phrasing_at_the_chosen_strength(run, model, singer, unseen, suffix, sample):
    assert run("predict", model, unseen.with_suffix(".csv"), "-o", f"song{suffix}", "--strength", 0.5, *sample)[0] == 0
    curve = singer.predict(unseen.with_suffix(".csv"))
    wanted = 0.5 * singer.perform(curve.score, 3 if sample else None, strengths=mgpvol.Strengths(vibrato=0.5)).volume
    assert np.nanstd(mgpvol.read_dynamics(f"song{suffix}", curve.times) - wanted) < 0.15


def test_a_sample_goes_to_standard_output(run, model, singer, unseen):
    lines = run("predict", model, unseen.with_suffix(".csv"), "--sample", 1)[1].splitlines()
    np.testing.assert_allclose(
        table(lines)["sample"], singer.predict(unseen.with_suffix(".csv")).sample(1, 1)[0], atol=1e-4
    )


def test_evaluate_scores_each_target_that_is_named(run, unseen):
    targets = [
        "--target",
        "volume",
        "--target",
        "pitch",
        "--preset",
        "paper",
        "--experts",
        "20",
        "--sweeps",
        "6",
        "--chains",
        "1",
    ]
    status, out, _ = run("evaluate", unseen, "--split", "paper", *targets, "--json", "--plot", "e.svg")
    assert (status, {name: one["unit"] for name, one in json.loads(out).items()}) == (
        0,
        {"volume": "dB", "pitch": "cents"},
    )
    methods = json.loads(out)["volume"]["methods"]
    assert list(methods) == ["constant", "single GP", "mixture"]
    assert methods["mixture"]["rmse"] < methods["constant"]["rmse"]


def test_apply_needs_no_score(run, model, unseen):
    assert run("apply", model, unseen, "-o", "out.wav")[0] == 0
    assert soundfile.info("out.wav").frames == soundfile.info(unseen).frames


def test_volume(run, unseen):
    np.testing.assert_allclose(
        table(run("volume", unseen)[1].splitlines())["volume"], mgpvol.volume(unseen).values, atol=1e-3
    )


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["fit", "nowhere", "-o", "out.csv"], "nowhere: no such folder"),
        (["fit", "short", "-o", "out.csv", "--experts", 200], "short: 200 experts are more than the 50 frames"),
        (["fit", "short", "-o", "out.csv", "--experts", "many"], "experts='many'"),
        (["fit", "short", "-o", "missing/m.mgpvol"], "missing/m.mgpvol: cannot write"),
        (["predict", "out.csv", "short/a.csv", "-o", "new.csv"], "out.csv: damaged"),
        (["predict", "Nit", "short/a.csv", "-o", "out.csv"], "name a singer: nit or pjs"),
        (["predict", "her.mgpvol", "none.mid", "-o", "out.csv"], "none.mid: no such file"),
        (
            ["predict", "her.mgpvol", "short/a.csv", "-o", "out.csv", "--plot", "a.bmp"],
            "a.bmp: cannot write this format",
        ),
        (["predict", "her.mgpvol", "short/a.csv", "-o", "out.csv", "--strength", -1], "strength"),
        (["evaluate", "short"], "short: one song"),
    ],
)
def test_a_mistake_is_one_line_and_replaces_nothing(run, model, unseen, tmp_path, words, named):
    (tmp_path / "short").mkdir()
    (tmp_path / "out.csv").write_text("earlier")
    shutil.copy(model, tmp_path)
    score = mgpvol.read_score(unseen.with_suffix(".csv"))
    soundfile.write("short/a.wav", soundfile.read(unseen, frames=16_000)[0], 16_000)
    (tmp_path / "short/a.csv").write_text(f"onset,duration,pitch\n0.5,0.5,{score.pitch[0]}\n")
    status, out, errors = run(*words, *["--no-align"] * (words[0] != "predict"))
    assert (status, out, errors.count("\n"), (tmp_path / "out.csv").read_text()) == (2, "", 1, "earlier")
    assert named in errors


def test_starting_up_imports_nothing_heavy():
    code = "import sys, spice, mgpvol.cli, spice.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "typer" in loaded
    assert not {"torch", "numba", "pyro", "gpytorch", "arviz", "scipy", "matplotlib"} & set(loaded)
