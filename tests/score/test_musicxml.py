import numpy as np
import pytest

from mgpvol.backbone.errors import InputError
from mgpvol.score.formats import read_score

OPEN = '<barline location="left"><repeat direction="forward"/></barline>'
CLOSE = '<barline><repeat direction="backward"/></barline>'
TIE = '<tie type="start"/>'


def close(times):
    return CLOSE.replace("/>", f' times="{times}"/>')


def ending(numbers):
    return f'<barline><ending number="{numbers}" type="start"/></barline><barline><ending type="stop"/></barline>'


def direction(kind, sound=""):
    return f"<direction><direction-type>{kind}</direction-type>{sound}</direction>"


def words(text):
    return direction(f"<words>{text}</words>")


@pytest.mark.parametrize(
    ("signs", "order"),
    [
        ([close(5), ""], "000001"),
        (["", OPEN, ""], "012"),
        ([CLOSE, "", CLOSE], "001212"),
        (["", ending(1) + CLOSE, ending(2), ""], "01023"),
        (["", ending("1, 2") + CLOSE, ending(3) + CLOSE, ending(4)], "01010203"),
        (["", ending(1) + CLOSE, ending(2), OPEN, ending(1) + CLOSE, ending(2)], "01023435"),
        ([OPEN, OPEN + CLOSE, CLOSE], "01120112"),
        ([OPEN, OPEN, ending(1) + CLOSE, ending(2), CLOSE], "012134012134"),
        ([CLOSE, '<sound fine="yes"/>', '<sound dacapo="yes"/>'], "001201"),
        (["", words("Fine"), words("D.C. al Fine")], "01201"),
        (["", ending(1) + CLOSE, ending(2), words("D.C.")], "01023023"),
        (["", '<sound segno="s"/>', '<sound tocoda="c"/>', '<sound dalsegno="s"/>', '<sound coda="c"/>'], "0123124"),
        (["", direction("<segno/>"), words("To Coda"), words("D.S. al Coda"), direction("<coda/>")], "0123124"),
    ],
)
def test_bars_are_played_in_order(files, signs, order):
    score = read_score(files.musicxml(*(files.note(60 + k, 16) + sign for k, sign in enumerate(signs))))
    assert "".join(str(int(pitch) - 60) for pitch in score.pitch) == order
    np.testing.assert_allclose(score.onset, 2 * np.arange(len(order)))


def test_a_repeat_takes_the_next_verse_and_returns_to_its_tempo(files):
    bar = files.note(60, 8, "one|two") + '<sound tempo="60"/>' + files.note(62, 8, "a|b")
    score = read_score(files.musicxml(bar + CLOSE))
    assert (score.lyric, score.duration.tolist()) == (("one", "a", "two", "b"), [1, 2, 1, 2])


def test_pickup_ties_grace_notes_cues_and_chords(files):
    note = files.note
    grace = note(70, lyric="la").replace("<duration>4</duration>", "<grace/>")
    bars = grace + note(60, more=TIE), note(60) + note(62) + note(65, more="<chord/>") + note(50, more="<cue/>")
    score = read_score(files.musicxml(bars[0], bars[1] + note(64, more=TIE)))
    assert (score.onset.tolist(), score.duration.tolist()) == ([0, 1, 2], [1, 0.5, 0.5])
    assert (score.pitch.tolist(), score.lyric) == ([60, 65, 64], ("la", "-", ""))


def test_a_transposing_part_is_read_as_it_sounds(files):
    tenor = "<transpose><diatonic>-1</diatonic><chromatic>-2</chromatic><octave-change>-1</octave-change></transpose>"
    assert read_score(files.musicxml(f"<attributes>{tenor}</attributes>" + files.note(74))).pitch.tolist() == [60]


def test_the_played_tempo_overrules_the_printed_one(files):
    mark = "<metronome><beat-unit>quarter</beat-unit><beat-unit-dot/><per-minute>40</per-minute></metronome>"
    bar = direction(mark) + files.note(60) + direction(mark, '<sound tempo="30"/>') + files.note(62)
    assert read_score(files.musicxml(bar)).duration.tolist() == [1, 2]


def test_dynamics_and_hairpins(files):
    note, stop = files.note(60), direction('<wedge type="stop"/>')
    swell = direction("<dynamics><p/></dynamics>") + note + direction('<wedge type="crescendo"/>') + note * 2 + stop
    marked = files.note(60, more="<notations><dynamics><ff/></dynamics></notations>")
    fade = direction('<wedge type="diminuendo"/>') + note * 2 + stop + note
    levels = read_score(files.musicxml(note + swell, marked + fade)).extra["dynamic"]
    np.testing.assert_allclose(levels, [np.nan, -2, -1, 1, 2, 1.75, 1.25, 1])


def test_the_part_with_lyrics_is_chosen_and_takes_the_top_part_s_tempo(files):
    piano, voice = '<sound tempo="60"/>' + files.note(72), files.note(60, lyric="la")
    path = files.musicxml(piano, others=[[voice]])
    assert (read_score(path).pitch.tolist(), read_score(path).duration.tolist()) == ([60], [1])
    assert read_score(path, 1).pitch == read_score(path, "line 0").pitch == 72
    with pytest.raises(InputError, match=r"--part: 1 'Line 0' \(lyrics\), 2 'Line 1' \(lyrics\)"):
        read_score(files.musicxml(voice, others=[[voice]]))
    with pytest.raises(InputError, match="no single part is called 'Alto'"):
        read_score(path, "Alto")


def test_a_voice_without_lyrics_accompanies(files):
    sung, played = files.note(60, 8, "la", "<voice>1</voice>"), files.note(72, more="<voice>2</voice>") * 2
    assert read_score(files.musicxml(f"{sung}<backup><duration>8</duration></backup>{played}")).pitch.tolist() == [60]


def test_limits(files):
    note = files.note(60)
    cases = {
        "limit of 100": files.musicxml(note + close(10**9)),
        "limit of 50,000 bars": files.musicxml(*[OPEN + note] * 4, *[note + close(100)] * 4),
        "limit of 50,000 notes": files.musicxml(OPEN + note, OPEN + note * 10 + close(100), note + close(100)),
        "limit of 256 beats": files.musicxml(f"<attributes><time><beats>{10**9}</beats></time></attributes>{note}"),
        "marks in a bar": files.musicxml(note * 1001),
        "unpacks to more than": files.mxl(b" " * 31_000_000),
        "segno that is not there": files.musicxml(note + words("D.S.")),
    }
    for cause, path in cases.items():
        with pytest.raises(InputError, match=cause):
            read_score(path)


def test_no_other_file_is_opened(files):
    secret = files.musicxml(files.note(60, lyric="secret"))
    document = files.musicxml(files.note(60, lyric="&x;")).read_text()
    with pytest.raises(InputError, match="entities"):
        read_score(files.new(".xml", f'<!DOCTYPE a [<!ENTITY x SYSTEM "{secret.as_uri()}">]>{document}'))
    definitions = files.new(".dtd", '<!ENTITY x "secret">')
    with pytest.raises(InputError, match="undefined entity"):
        read_score(files.new(".xml", f'<!DOCTYPE score-partwise SYSTEM "{definitions.as_uri()}">{document}'))
    with pytest.raises(InputError, match="cannot be unpacked"):
        read_score(files.mxl(document, member=secret))


def on(staff, voice=None):
    return f"<voice>{voice or staff}</voice><staff>{staff}</staff>"


def skip(tag, sixteenths):
    return f"<{tag}><duration>{sixteenths}</duration></{tag}>"


def meter(beats):
    return f"<attributes><time><beats>{beats}</beats><beat-type>4</beat-type></time></attributes>"


@pytest.mark.parametrize("piano", [on(2, 5), on(2, 1), on(1, 2)])
def test_an_accompaniment_in_the_voice_s_part_is_not_sung_where_the_voice_rests(files, piano):
    under = skip("backup", 8) + files.note(43, more=piano) * 2
    score = read_score(files.musicxml(files.note(None, 8, more=on(1)) + under, files.note(72, 8, "la", on(1)) + under))
    assert (score.onset.tolist(), score.pitch.tolist()) == ([1], [72])


def test_without_lyrics_the_staff_above_a_keyboard_is_sung(files):
    keyboard = "".join(skip("backup", 8) + files.note(80, more=on(staff)) * 2 for staff in (2, 3))
    assert read_score(files.musicxml(files.note(60, 8, more=on(1)) + keyboard)).pitch.tolist() == [60]


def test_a_closed_score_s_lower_staff_can_be_chosen(files, caplog):
    path = files.musicxml(files.note(72, 8, "la", on(1)) + skip("backup", 8) + files.note(48, 4, "lo", on(2)) * 2)
    assert read_score(path).pitch.tolist() == [72] and "--part 'Line 0, staff 2'" in caplog.text
    assert read_score(path, 2).lyric == ("lo", "lo")


def metronome(rate, unit="quarter"):
    return direction(f"<metronome><beat-unit>{unit}</beat-unit><per-minute>{rate}</per-minute></metronome>")


@pytest.mark.parametrize(
    "mark",
    [
        metronome("c. 60"),
        metronome("ca.30", "half"),
        metronome("56–64"),
        metronome("60,0"),
        metronome(60).replace("</direction>", '<sound tempo="0"/></direction>'),
        words("Lento (♩ = c. 60)"),
        words("♪=120"),
        words("q. = 40"),
        direction("<words>Lento</words>", '<offset>4</offset><sound tempo="60"/>'),
    ],
)
def test_a_tempo_however_it_is_marked(files, mark):
    assert read_score(files.musicxml(mark + files.note(60) * 2)).duration.tolist() == [1, 1]


def test_an_offset_moves_a_tempo_only_where_it_says_so(files):
    marks = [
        direction("<words/>", '<offset sound="yes">4</offset><sound tempo="60"/>'),
        '<sound tempo="60"><offset>4</offset></sound>',
    ]
    for mark in marks:
        assert read_score(files.musicxml(mark + files.note(60) * 2)).duration.tolist() == [0.5, 1]


def test_tempos_are_gathered_from_every_part(files):
    voice, note = files.note(60, 16, "la"), files.note(50, 16)
    path = files.musicxml(metronome(60) + voice, voice, others=[[note, metronome(240) + note]])
    assert read_score(path).duration.tolist() == [4, 1]


def test_a_bar_keeps_its_length_where_its_last_rest_is_not_printed(files):
    half, last = meter(4) + files.note(60, 8, "la"), files.note(64, 16, "lo")
    paths = [
        files.musicxml(half + skip("forward", 8), last),
        files.musicxml(half + skip("forward", 12) + words("rit."), last),
        files.musicxml(half, last, others=[[files.note(48, 16)] * 2]),
    ]
    assert [read_score(path).onset.tolist() for path in paths] == [[0, 2]] * 3


@pytest.mark.parametrize("line", ['number="', 'number="part1verse', 'name="verse '])
def test_a_verse_s_melisma_does_not_take_the_other_verse_s_syllable(files, line):
    note = files.note
    bars = [
        note(60, 4, "sun|o") + note(62, 4, "|ver"),
        note(64, 8, "|the"),
        note(65, 8, "rise|hill"),
        note(60, 8, "oh"),
    ]
    document = files.musicxml(*bars[:-1], bars[-1] + CLOSE).read_text().replace('number="', line)
    lyrics = read_score(files.new(".xml", document)).lyric
    assert lyrics == ("sun", "-", "-", "rise", "oh", "o", "ver", "the", "hill", "oh")


def test_a_syllable_that_strayed_onto_another_line_is_sung(files):
    note = files.note
    stray = note(60, 4, "day") + note(None, 2) + note(62, 2, "|and"), note(64, 4, "|the") + note(64, 4, "night")
    assert read_score(files.musicxml(*stray)).lyric == ("day", "and", "the", "night")
    refrain = note(60, 4, "one|two|three"), note(62, 4, "|la") * 4 + close(3)
    assert read_score(files.musicxml(*refrain)).lyric[::5] == ("one", "two", "three")
    assert set(read_score(files.musicxml(*refrain)).lyric) == {"one", "two", "three", "la"}


def test_a_chord_may_have_a_mark_between_its_notes(files):
    score = read_score(files.musicxml(files.note(60, lyric="la") + words("x") + files.note(64, more="<chord/>")))
    assert (score.pitch.tolist(), score.lyric) == ([64], ("la",))
