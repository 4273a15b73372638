"""The examples in the README and the guides run as they are written."""

import pkgutil
import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import mgpvol.cli
import spice.cli
from mgpvol.api.demo import run_demo

ROOT = Path(__file__).parents[1]
PROGRAMS = {"mgpvol": mgpvol.cli.app, "spice": spice.cli.app}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    run_demo(folder := tmp_path_factory.mktemp("demo"), print)
    return folder


@pytest.mark.parametrize("page", ["README.md", "docs/singing.md", "docs/research.md", "docs/bayesian.md"])
def test_examples(page, demo, tmp_path, monkeypatch):
    shutil.copytree(demo, tmp_path / "mgpvol-demo")
    monkeypatch.chdir(tmp_path)
    blocks, names = re.findall(r"```(python|console)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL), {}
    assert blocks
    for language, text in blocks:
        if language == "python":
            exec(text, names)
            continue
        for program, *words in (shlex.split(line, comments=True) for line in text.splitlines()):
            result = CliRunner().invoke(PROGRAMS[program], words, catch_exceptions=False)
            assert result.exit_code == 0, result.output
            assert all(Path(words[k + 1]).exists() for k, word in enumerate(words) if word == "-o")


@pytest.mark.parametrize("page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_code_that_models_md_names_exists():
    names = re.findall(r"`((?:audio|mixture|inference|singing)\.[\w.]+)`", (ROOT / "models.md").read_text("utf-8"))
    assert len(names) > 15
    for name in names:
        pkgutil.resolve_name(f"mgpvol.{name}")
