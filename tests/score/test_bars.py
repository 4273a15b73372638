import math

import mido
import pytest

from mgpvol.score.export import write_dynamics
from mgpvol.score.formats import read_song, read_songs


def test_midi_counts_bars_by_its_time_signatures(files):
    waltz = mido.MetaMessage("time_signature", numerator=3, denominator=4)
    jig = mido.MetaMessage("time_signature", numerator=9, denominator=8, time=7 * 480)  # It cuts the third bar short.
    bars = read_song(files.midi([waltz, jig], [mido.Message("note_on"), mido.Message("note_off", time=9)])).bars
    assert (bars.quarters(2, 2), bars.quarters(3, 4), bars.quarters(5, math.inf)) == (
        [(3, 6)],
        [(6, 11.5)],
        [(11.5, math.inf)],
    )


def test_ustx_does_too(files):
    signatures = "[{bar_position: 0, beat_per_bar: 2, beat_unit: 2}, {bar_position: 2, beat_per_bar: 6, beat_unit: 8}]"
    text = f"time_signatures: {signatures}\nvoice_parts: [{{notes: [{{position: 0, duration: 9, tone: 60}}]}}]"
    assert read_song(files.new(".ustx", text)).bars.quarters(2, 3) == [(4, 11)]


def test_musicxml_has_its_printed_numbers_on_every_pass(files):
    again = '<barline><repeat direction="backward"/></barline>'
    path = files.musicxml(files.note(60, 4), files.note(62, 16), files.note(64, 16) + again)
    path.write_text(path.read_text().replace("<measure>", '<measure number="0">', 1))
    assert read_song(path).bars.quarters(1, 1) == [(1, 5), (10, 14)]


def test_all_parts_are_those_with_lyrics_and_none_is_read_twice(files):
    path = files.musicxml(files.note(48), others=[[files.note(60, lyric="la")], [files.note(64, lyric="la")]])
    assert [song.part.name for song in read_songs(path, None)] == ["Line 1", "Line 2"]
    assert [song.score.pitch[0] for song in read_songs(path, ["3", "Line 2", 1])] == [64, 48]


@pytest.mark.parametrize("suffix", [".mid", ".ustx"])
def test_a_new_project_has_the_score_s_bar_lines(files, suffix):
    path = files.musicxml(*(files.note(60, sixteenths) for sixteenths in (4, 12, 12, 14, 16)))
    write_dynamics(out := files.new(suffix), path, [0, 1], [0, 1])
    bars = [read_song(out).bars.quarters(bar, bar)[0] for bar in range(1, 6)]
    assert bars == [(0, 1), (1, 4), (4, 7), (7, 10.5), (10.5, 14.5)]
