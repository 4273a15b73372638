import numpy as np
import pytest
import yaml
from performances import perform, pitch_of, worst_cents
from synthesisers import OpenUtau

import mgpvol
from mgpvol.score.export import read_expression

STILL = {"length": 0, "period": 175, "depth": 25, "in": 10, "out": 10, "shift": 0, "drift": 0}
VIBRATO = {"length": 70, "period": 160, "depth": 60, "in": 30, "out": 0, "shift": 20, "drift": -30}


def note(position, duration, tone, *points, lyric="la", snaps=True, **more):
    data = [dict(zip(("x", "y", "shape"), point, strict=True)) for point in points or [(-40, 0, "io"), (40, 0, "io")]]
    timing = {"position": position, "duration": duration, "tone": tone, "lyric": lyric}
    return timing | {"pitch": {"data": data, "snap_first": snaps}, "vibrato": STILL} | more


def project(files, *clips):
    """Each clip is (position, notes, curves). A quarter lasts 0.5 s up to the tenth, and then 0.4 s."""
    parts = [{"position": at, "track_no": 0, "notes": notes, "curves": curves} for at, notes, curves in clips]
    tempos = [{"position": 0, "bpm": 120}, {"position": 4800, "bpm": 150}]
    return files.new(".ustx", yaml.dump({"tempos": tempos, "voice_parts": parts}, Dumper=NoAliases))


class NoAliases(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


def exported(files, path, **options):
    mgpvol.write_performance(performance := perform(path), out := files.new(".ustx"), **options)
    return OpenUtau(out), performance


@pytest.fixture(scope="module")
def tuned(files):
    """Notes 2, 4, 6 and 8 are tuned, each in its own way. They start at 1, 2, 3 and 4 s."""
    notes = [note(480 * k, 480, tone) for k, tone in enumerate([60, 64, 62, 69, 67, 60, 62, 65, 64, 72, 60])]
    notes[1]["vibrato"] = VIBRATO
    notes[3] = note(1440, 480, 69, (-90, 0, "i"), (0, -9, "sp"), (70, 6, "sp"), (150, -2, "o"), (200, 1, "l"))
    notes[5]["tuning"] = 30
    notes[9] = note(4320, 480, 72, (-1, -80, "io"), (1, 0, "io"))
    curves = [
        {"xs": [3400, 3500, 3800], "ys": [50, 80, -20], "abbr": "pitd"},
        {"xs": [100, 300, 5000], "ys": [-30, 20, 20], "abbr": "dyn"},
    ]
    return project(files, (480, notes, curves))


@pytest.mark.parametrize("source", [".csv", ".mid", ".musicxml", ".ust"])
def test_a_new_project_sings_our_pitch(files, source):
    tune = [(4, None, "", 100), (4, 60, "la", None), (1, 72, "la", None), (1, 59, "la", 170), (8, 62, "la", None)]
    synthesiser, performance = exported(files, files.write(source, [*tune, (1, None, "", None), (6, 50, "la", None)]))
    times, pitch = synthesiser.sung()
    assert worst_cents(pitch, pitch_of(performance, times)) < 3


def test_a_quarter_tone_is_sung_although_its_note_is_rounded(files):
    synthesiser, performance = exported(files, mgpvol.Score([0, 1], [1, 1], [60.4, 62.5]))
    times, pitch = synthesiser.sung()
    assert worst_cents(pitch, pitch_of(performance, times)) < 3


def test_retuning_undoes_every_kind_of_glide_and_vibrato_and_leaves_the_notes(files, tuned):
    synthesiser, performance = exported(files, tuned, retune=True)
    times, pitch = synthesiser.sung()
    assert worst_cents(pitch, pitch_of(performance, times)) < 3
    assert synthesiser.clips[0]["notes"] == OpenUtau(tuned).clips[0]["notes"]


def test_tuned_notes_keep_their_tuning(files, tuned, caplog):
    synthesiser, performance = exported(files, tuned)
    (times, pitch), before = synthesiser.sung(), OpenUtau(tuned).sung()[1]
    kept = ((times >= 1) & (times < 4.5) & (times % 1 < 0.5)) | ((times > 1.91) & (times < 2))
    free = (times < 0.87) | (times > 4.59) | ((times % 1 > 0.59) & (times % 1 < 0.82))
    assert worst_cents(pitch[kept], before[kept]) == 0
    assert worst_cents(pitch[free], pitch_of(performance, times[free])) < 3
    was_smooth = np.abs(np.diff(before)) < 0.15
    assert np.abs(np.diff(pitch)[was_smooth]).max() < 0.25, "no step where the two meet"
    assert "4 of 11 notes" in caplog.text


def test_adding_keeps_what_was_drawn_on_top(files, tuned):
    alone, added, before = exported(files, tuned, retune=True)[0], exported(files, tuned, add=True)[0], OpenUtau(tuned)
    for name, times in ("pitd", np.arange(4, 4.5, 0.01)), ("dyn", np.arange(0.5, 5.5, 0.01)):
        drawn = [before.curve(name, time) for time in times]
        assert np.ptp(drawn) > 40
        np.testing.assert_allclose([added.curve(name, t) - alone.curve(name, t) for t in times], drawn, atol=4)


def test_a_range_changes_nothing_outside_it(files, tuned):
    whole, before = exported(files, tuned, retune=True)[0], OpenUtau(tuned)
    second_bar = exported(files, tuned, retune=True, bars=(2, 2))[0]
    for name in "pitd", "dyn":
        for time in np.arange(0, 6, 0.005):
            if not 2 <= time < 4:
                assert second_bar.curve(name, time) == pytest.approx(before.curve(name, time), abs=name == "dyn")
            elif 2.09 < time < 3.91:
                assert second_bar.curve(name, time) == pytest.approx(whole.curve(name, time), abs=4)


def test_ranges_can_be_written_one_after_another(files, caplog):
    path = project(files, (0, [note(480 * k, 480 if k % 4 else 240, 60 + k % 3) for k in range(10)], []))
    for span in (0, 2.5), (2.5, 4), (4, 9):
        mgpvol.write_performance(perform(path), path, seconds=span, in_place=True)
    assert "Kept" not in caplog.text and "Replaced" not in caplog.text


def test_curves_start_before_a_clip_s_first_consonant(files):
    path = project(files, (1440, [note(0, 960, 60)], []), (2400, [note(0, 960, 64)], []))
    synthesiser, _ = exported(files, path)
    for clip, start in enumerate([1.5, 2.5]):
        for name in "dyn", "pitd":
            lead = [synthesiser.curve(name, time, clip) for time in np.arange(start - 0.3, start + 0.002, 0.001)]
            assert abs(lead[0]) > 5 and np.abs(np.diff(lead)).max() < 12


def test_a_note_glides_from_a_breath_before_it(files):
    synthesiser, performance = exported(
        files, project(files, (0, [note(0, 480, 55, lyric="AP"), note(480, 480, 62)], []))
    )
    times, pitch = synthesiser.sung()
    assert worst_cents(pitch, pitch_of(performance, times)) < 3


def test_what_is_read_back_is_what_openutau_sings(tuned):
    times, pitch = OpenUtau(tuned).sung()
    assert worst_cents(read_expression(tuned, times, None, 11, None).pitch, pitch) < 0.6


@pytest.mark.parametrize(("lyric", "vowel"), [("lo", "o"), ("き", "い")])
def test_a_melisma_is_one_that_openutau_sings(files, lyric, vowel):
    score = mgpvol.Score([0, 0.5, 1, 2], [0.5, 0.47, 0.5, 0.5], [60, 62, 64, 65], [lyric, "-", "ー", "-"])
    notes = exported(files, score)[0].clips[0]["notes"]
    assert [note["lyric"] for note in notes] == [lyric, "+~", "+~", vowel]
    assert notes[1]["position"] + notes[1]["duration"] == notes[2]["position"]


def test_a_very_short_note_does_not_silence_the_next(files):
    synthesiser, performance = exported(
        files, mgpvol.Score([0, 0.5, 0.504, 0.508], [0.5, 0.004, 0.004, 1], [60, 62] * 2)
    )
    times, pitch = synthesiser.sung()
    assert len(synthesiser.clips[0]["notes"]) == 4 and times[-1] == pytest.approx(1.508, abs=0.002)
    assert worst_cents(pitch, pitch_of(performance, times)) < 3


def test_a_ust_keeps_its_aliases_breaths_and_tuning_and_names_what_it_loses(files, caplog):
    sections = [
        "Lyric=息\nPBS=0\nPBW=0",
        "Lyric=- さ_B3\nPBS=-30;0.0\nPBW=75.0\nPBY=0.0\nIntensity=100",
        "Lyric=a さ\nPBS=-50;-20\nPBW=60,40,\nPBY=5,x\nPBM=s,r\nVBR=65,180,35,20,20,0,0,0\nFlags=g-5",
        "Lyric=a R",
        "Lyric=R",
    ]
    text = "".join(f"[#{k:04}]\nLength=480\nNoteNum={60 + k}\n{fields}\n" for k, fields in enumerate(sections))
    notes = exported(files, files.new(".ust", text.encode("cp932")))[0].clips[0]["notes"]
    assert [note["lyric"] for note in notes] == ["息", "- さ_B3", "a さ", "a R"]
    points = [tuple(point.values()) for point in notes[2]["pitch"]["data"]]
    assert points == [(-50, -20, "l"), (10, 5, "o"), (50, 0, "io"), (50, 0, "io")]
    assert list(notes[2]["vibrato"].values()) == [65, 180, 35, 20, 20, 0, 0]
    assert "lacks its Flags." in caplog.text and "1 of 2 notes" in caplog.text


def test_pitch_is_refused_for_other_notes_than_were_performed(files, tuned):
    with pytest.raises(mgpvol.InputError, match="other notes were performed"):
        mgpvol.write_performance(perform(mgpvol.Score([0], [1], [60])), files.new(".ustx"), tuned)
