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
