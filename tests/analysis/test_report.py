import re
from html.parser import HTMLParser

import numpy as np
import pytest
from typer.testing import CliRunner

import mgpvol
from mgpvol.audio.synthetic import SyntheticSinger, random_tune
from mgpvol.backbone.tables import write_table
from mgpvol.cli import app

SINGER, TAKE, LYRIC = "ann &amp; co", "it's {{ 7 + 7 }}", "<b>la</b>"


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.cells = [], []
        self.feed(path.read_text("utf-8"))
        self.text = " ".join(self.cells)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.cells += [" ".join(text.split())] if text.strip() else []


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """Two songs by one singer, of which one is sung above its score, and a single note by another."""
    folder, rng = tmp_path_factory.mktemp("report") / "choir", np.random.default_rng(0)
    for name in (SINGER, "brief"):
        (folder / name).mkdir(parents=True)
    SyntheticSinger().record(random_tune(rng), folder / SINGER / "first.wav", rng)
    SyntheticSinger().record(tune := random_tune(rng), folder / SINGER / f"{TAKE}.wav", rng)
    changed = {"pitch": tune.pitch - 2, "lyric": [LYRIC, *tune.lyric[1:]]}
    write_table(folder / SINGER / f"{TAKE}.csv", tune.columns() | changed)
    SyntheticSinger().record(mgpvol.Score([0.5], [1], [60], ["la"]), folder / "brief" / "note.wav", rng)
    result = CliRunner().invoke(app, ["analyse", str(folder), "--report", f"{folder}.html"], catch_exceptions=False)
    assert not result.stdout
    return Page(folder.with_suffix(".html"))


def test_names_and_lyrics_stay_text(page):
    assert {SINGER, TAKE} <= set(page.cells) and LYRIC in page.text
    assert not {"b", "script"} & {tag for tag, _ in page.tags}


def test_the_page_needs_no_other_file_and_names_no_folder_above_its_own(page):
    links = [attributes[name] for _, attributes in page.tags for name in ("src", "href") if name in attributes]
    assert all(link.startswith(("#", "data:")) for link in links) and sum("svg" in link for link in links) == 2
    assert any(re.fullmatch(r"choir.ann.*\.wav: Transposed the score up 2 semitones\.", cell) for cell in page.cells)


def test_a_model_beats_the_guess_and_a_singer_of_one_note_has_none(page):
    model, guess = (float(page.cells[page.cells.index(method) + 1]) for method in ("Model", "Guess"))
    assert model < 0.8 * guess
    assert page.text.count("The chains") == 2 and "No model of volume: too few notes" in page.text


def test_dots_lie_on_their_axis(studio, tmp_path):
    mgpvol.analyse(studio / "singers", report=tmp_path / "r.html", models=False)
    text = (tmp_path / "r.html").read_text("utf-8")
    card = text[text.index("<h4>Vibrato rate") :].split("</section>")[0]
    places, ticks = np.array(re.findall(r'"tick" style="left: ([\d.]+)%">([\d.]+)', card), float).T
    dots = np.array(re.findall(r'"dot" style="left: ([\d.]+)%', card), float)
    assert np.interp(dots, places, ticks) == pytest.approx([6.5, 5], abs=0.1)
    assert "Model of" not in text
