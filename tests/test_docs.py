"""The examples in the README and the guides run as they are written, and the reference is true."""

import inspect
import json
import pkgutil
import re
import shlex
import shutil
from pathlib import Path
from textwrap import dedent

import joblib
import numpy as np
import pytest
import soundfile
from typer.testing import CliRunner

import mgpvol.cli
import spice.cli
from mgpvol.analysis import evaluation, trial
from mgpvol.backbone.audio import AUDIO_SUFFIXES
from mgpvol.score.formats import SCORE_SUFFIXES
from mgpvol.singing import learning

ROOT = Path(__file__).parents[1]
PROGRAMS = {"mgpvol": mgpvol.cli.app, "spice": spice.cli.app}
GUIDES = ["singing", "walkthroughs", "recordings", "research", "formats", "bayesian"]
MUSICXML = """<score-partwise><part id="P"><measure>
<direction><direction-type><dynamics><p/></dynamics></direction-type></direction>
<note><pitch><step>C</step><octave>5</octave></pitch><duration>1</duration><lyric><text>la</text></lyric></note>
<note><pitch><step>D</step><octave>5</octave></pitch><duration>1</duration></note>
</measure></part></score-partwise>"""
SEGMENT = {"ph_seq": "l a", "ph_dur": "0.1 0.9", "ph_num": "2", "note_seq": "C4", "note_dur": "1", "note_slur": "0"}


def run(line):
    program, *words = shlex.split(line, comments=True)
    result = CliRunner().invoke(PROGRAMS[program], words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert all(Path(words[k + 1]).exists() for k, word in enumerate(words) if word in ("-o", "--plot", "--report"))
    return result.stdout


@pytest.fixture(scope="module")
def quick_fits():
    """A singer's chains are short, and a target that several examples learn from the same takes is learned once."""
    learn, learned = learning.learn_target, {}

    def learn_once(takes, target, preset="default", contexts=3, progress=True, checkpoint=None, **settings):
        settings = {"engine": "gibbs", "device": "cpu", "seed": 0} | settings  # The command spells these out.
        key = joblib.hash(([take.values for take in takes], target.name, preset, contexts, settings))
        if key not in learned:
            learned[key] = learn(takes, target, preset, contexts, **settings | {"sweeps": 12})
        return learned[key]

    with pytest.MonkeyPatch.context() as patch:
        for module in learning, evaluation, trial:
            patch.setattr(module, "learn_target", learn_once)
        yield


@pytest.fixture(scope="module")
def demo(tmp_path_factory, quick_fits):
    """A folder in which the demo has run, with the songs that the pages take for the reader's own, and its output."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("docs"))
        said = run("mgpvol demo")
        for name in "song.ustx", "song.mid":
            mgpvol.write_dynamics(name, "mgpvol-demo/hymn.csv", [0, 1], [0, 0])
    (folder / "song.musicxml").write_text(MUSICXML)
    (folder / "song.ds").write_text(json.dumps([{"offset": 0, **SEGMENT}]))
    return folder, said


def test_the_demo(demo):
    folder, said = demo
    model, constant = (float(word) for word in said.split() if word[0].isdigit() and "." in word)
    assert "synthetic" in said and model < constant / 2
    before, after = (soundfile.read(folder / f"mgpvol-demo/{name}.wav")[0] for name in ("before", "after"))
    assert len(before) == len(after) and not np.allclose(before, after, atol=0.01)


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in GUIDES)])
def test_examples(page, demo, tmp_path, monkeypatch):
    shutil.copytree(demo[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    blocks, names = re.findall(r"```(python|console)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL), {}
    assert blocks
    for language, text in blocks:
        lines = dedent(text).strip().splitlines()
        if language == "python":
            exec(text, names)
        elif lines[0].startswith("$ "):  # A command with its output.
            assert run(lines[0][2:]).splitlines() == lines[1:]
        else:
            for line in lines:
                run(line)


def reference():
    """Each name that the page gives, such as `mgpvol.fit` or `Singer.save`, with its arguments if it has any."""
    return re.findall(r"`([A-Za-z]+\.\w+)(?:\((.*?)\))?`", (ROOT / "docs/api.md").read_text("utf-8"))


def test_the_reference_has_every_public_name():
    public = {f"{package.__name__}.{name}" for package in (mgpvol, spice) for name in package.__all__}
    assert {name for name, _ in reference() if name.startswith(("mgpvol.", "spice."))} == public


def test_the_reference_s_signatures_are_true():
    owners = {name: getattr(package, name) for package in (mgpvol, spice) for name in package.__all__}
    owners |= {"mgpvol": mgpvol, "spice": spice}
    for name, arguments in reference():
        owner, member = name.split(".")
        found = getattr(owners[owner], member)
        if arguments or inspect.isfunction(found):
            parameters = [p for p in inspect.signature(found).parameters.values() if p.name != "self"]
            true = str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))
            assert re.fullmatch(re.escape(f"({arguments})").replace("…", ".+"), true), f"{name}{true}"


@pytest.mark.parametrize("package", [mgpvol, spice])
def test_every_public_signature_can_be_inspected(package):
    public = [getattr(package, name) for name in package.__all__]
    classes = [one for one in public if inspect.isclass(one)]
    methods = [method for one in classes for _, method in inspect.getmembers(one, inspect.isfunction)]
    for function in [*filter(inspect.isfunction, public), *methods]:
        if function.__name__ == "__init__" or not function.__name__.startswith("_"):
            assert isinstance(inspect.signature(function), inspect.Signature)


def test_formats_lists_every_extension():
    listed = re.findall(r"`(\.\w+)`", (ROOT / "docs/formats.md").read_text("utf-8"))
    assert {*AUDIO_SUFFIXES, *SCORE_SUFFIXES} <= set(listed)


@pytest.mark.parametrize("page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]), ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        path = page.parent / (target or page.name)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_code_that_models_md_names_exists():
    names = re.findall(r"`((?:audio|mixture|inference|singing)\.[\w.]+)`", (ROOT / "models.md").read_text("utf-8"))
    assert len(names) > 15
    for name in names:
        pkgutil.resolve_name(f"mgpvol.{name}")
