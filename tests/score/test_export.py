import mido
import numpy as np
import pytest
import yaml

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.tables import write_table
from mgpvol.score.export import read_dynamics, write_dynamics, write_score
from mgpvol.score.formats import read_score
from mgpvol.score.notes import Score

TIMES = np.arange(400) / 100
SUNG = ((TIMES >= 0.6) & (TIMES < 2.4)) | (TIMES >= 2.8)
GAIN = np.where(SUNG, 3 + 4 * np.sin(3 * TIMES), np.nan)
PROJECT = """\ufeff# 下書き 🎵
ustx_version: "0.6"
bpm: 120
voice_parts:
- name: 'Lead'   # keep
  position: 480
  notes:
  - {position: 0, duration: 960, tone: 60, lyric: no}
  curves:
  - xs: [0, 5]
    ys:
    - 1
    - 2
    abbr: pitd
  - {xs: [0], ys: [7], abbr: dyn}
  # between
- position: 1920
  notes: [{position: 0, duration: 960, tone: 62, lyric: 010}]
- {track_no: 1, notes: [{position: 0, duration: 5, tone: 50, lyric: ~}], curves: []}
wave_parts: []
"""


def absolute(track):
    ticks = np.cumsum([message.time for message in track])
    return [(tick, message.copy(time=0)) for tick, message in zip(ticks, track, strict=True)]


@pytest.mark.parametrize("source", [".csv", ".mid", ".musicxml", ".ust", ".ustx"])
@pytest.mark.parametrize(("target", "reference", "resolution"), [(".mid", np.max, 0.2), (".ustx", np.median, 0.06)])
def test_an_export_holds_the_notes_and_the_curve(files, tune, source, target, reference, resolution):
    write_dynamics(out := files.new(target), path := files.write(source, tune), TIMES, GAIN)
    before, after = read_score(path), read_score(out)
    np.testing.assert_allclose(
        [after.onset, after.offset, after.pitch], [before.onset, before.offset, before.pitch], atol=1e-3
    )
    assert after.lyric == before.lyric
    curve = read_dynamics(out, TIMES)
    np.testing.assert_allclose(curve[SUNG], GAIN[SUNG] - reference(GAIN[SUNG]), atol=resolution)
    assert curve[~SUNG].min() >= curve[SUNG].min()


def test_midi_keeps_every_other_event_and_follows_the_controller_s_law(files):
    setup = [mido.Message("sysex", data=[1]), mido.Message("control_change", control=121)]
    old = [mido.Message("control_change", control=11, value=5), mido.Message("control_change", control=7, value=90)]
    voice = [*setup, *old, mido.Message("note_on", note=60), mido.Message("note_off", note=60, time=960)]
    band = [
        mido.Message("control_change", channel=1, control=11, value=9),
        mido.MetaMessage("marker", text="é", time=7),
    ]
    path = files.midi(band, voice)
    before = [absolute(track) for track in mido.MidiFile(path).tracks]
    write_dynamics(path, path, [0, 0.5], [0, -12], in_place=True)
    after = [absolute(track) for track in mido.MidiFile(path).tracks]
    assert after[0] == before[0]
    assert [event for event in after[1] if not event[1].is_cc(11)] == [e for e in before[1] if not e[1].is_cc(11)]
    assert [(tick, message.value) for tick, message in after[1] if message.is_cc(11)] == [(0, 127), (480, 64)]
    assert after[1][3][1].is_cc(11), "the curve starts after the reset and before the note"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_ustx_changes_only_the_track_s_curves(files, line_end):
    path = files.new(".ustx", PROJECT.replace("\n", line_end))
    write_dynamics(out := files.new(".ustx"), path, [0, 1, 2, 3], [-40, -40, 0, 40], part=1)
    lines, old = out.read_bytes().decode().split(line_end), PROJECT.split("\n")
    assert lines[:8] == old[:8] and lines[9] == "  # between" and lines[-4:] == old[-4:]
    first, second, _ = yaml.safe_load(out.read_bytes())["voice_parts"]
    assert first["curves"] == [
        {"xs": [0, 5], "ys": [1, 2], "abbr": "pitd"},
        {"xs": [-960, 480, 1440, 1920], "ys": [-200, -200, 120, 120], "abbr": "dyn"},
    ]
    assert second["position"] == 1920
    assert second["curves"] == [{"xs": [-960, 0, 1920], "ys": [-200, 120, 120], "abbr": "dyn"}]


def test_ustx_never_mutes(files, tune):
    write_dynamics(out := files.new(".ustx"), files.write(".ustx", tune), [1, 2, 3], [0, -60, 0])
    assert min(yaml.safe_load(out.read_bytes())["voice_parts"][0]["curves"][0]["ys"]) == -239


def test_a_shared_value_is_not_changed_for_the_other_track(files):
    notes = "[{position: 0, duration: 960, tone: 60, lyric: 'no'}]"
    text = f"voice_parts:\n- {{notes: &n {notes}, curves: &c []}}\n- {{track_no: 1, notes: *n, curves: *c}}\n"
    write_dynamics(out := files.new(".ustx"), files.new(".ustx", text), [0, 1], [0, 1], part=2)
    first, second = yaml.safe_load(out.read_bytes())["voice_parts"]
    assert first == yaml.safe_load(text)["voice_parts"][0] and second["curves"][0]["ys"] == [-5, -5, 5, 5]


@pytest.mark.parametrize("target", [".mid", ".ustx"])
def test_lyrics_stay_text(files, target):
    lyrics = ("no", "1e3", "~", "a: b", "*x", "!!binary x", "=1+1", "'", "#", "사랑", "é")
    write_table(path := files.new(".csv"), Score(range(11), [1] * 11, [60] * 11, lyrics).columns())
    write_dynamics(out := files.new(target), path, TIMES, GAIN)
    assert read_score(out).lyric == lyrics
    if target == ".ustx":
        assert tuple(note["lyric"] for note in yaml.safe_load(out.read_bytes())["voice_parts"][0]["notes"]) == lyrics
        assert any(line.startswith("ustx_version") for line in out.read_text("utf-8").splitlines()[:10])


def test_a_failed_export_leaves_the_earlier_file(files):
    with pytest.raises(InputError, match="cannot be read as MIDI"):
        write_dynamics(out := files.new(".mid", "earlier"), files.new(".mid", "junk"), TIMES, GAIN)
    assert out.read_text() == "earlier"


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".mid"])
def test_written_notes_read_back(files, suffix):
    write_score(out := files.new(suffix), score := Score([0.123, 1], [0.5, 0.25], [60, 67], ["la", "ら"]))
    after = read_score(out)
    np.testing.assert_allclose([after.onset, after.offset], [score.onset, score.offset], atol=1e-3)
    assert (after.pitch.tolist(), after.lyric) == ([60, 67], ("la", "ら"))
    if suffix == ".mid":
        assert [message.note for message in mido.MidiFile(out) if message.type == "note_on"] == [60, 67]
