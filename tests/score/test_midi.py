import mido
import numpy as np
import pytest
from mido import Message, MetaMessage

from mgpvol.backbone.errors import InputError
from mgpvol.score.export import write_dynamics
from mgpvol.score.formats import read_score

WORDS = ("sun", "comes", "up", "on", "the", "hill", "we", "sing")
TUNE = [72, 74, 76, 77, 79, 77, 76, 72]
TWO_NOTES = b"\0\x90<Z\x60\x80<\0\0\x90>Z\x60\x80>\0"


def scale(pitches, channel=0, ticks=480):
    kinds = (("note_on", 0), ("note_off", ticks))
    return [Message(kind, note=pitch, channel=channel, time=wait) for pitch in pitches for kind, wait in kinds]


def named(name, *events):
    return [MetaMessage("track_name", name=name), *events]


def words(kind="text", texts=WORDS):
    return [MetaMessage(kind, text=text, time=480 * bool(k)) for k, text in enumerate(texts)]


def sung(lyrics):
    """A note for each lyric; None is a note with no event."""
    track = []
    for text in lyrics:
        track += scale([60]) if text is None else [MetaMessage("lyrics", text=text), *scale([60])]
    return track


def raw(files, events, division=b"\0\x60", before=b"", after=b""):
    track = events + b"\0\xff/\0"
    header = b"MThd\0\0\0\6\0\0\0\1" + division
    return files.new(".mid", header + before + b"MTrk" + len(track).to_bytes(4) + track + after)


def test_overlapping_empty_and_unreleased_notes(files):
    events = [
        ("on", 60, 0),
        ("on", 60, 480),
        ("off", 60, 240),
        ("off", 60, 240),
        ("on", 70, 0),
        ("off", 70, 0),
        ("on", 62, 0),
    ]
    track = [Message(f"note_{kind}", note=pitch, time=wait) for kind, pitch, wait in events]
    score = read_score(files.midi([*track, MetaMessage("end_of_track", time=960)]))
    assert (score.onset.tolist(), score.duration.tolist(), score.pitch.tolist()) == (
        [0, 0.5, 1],
        [0.5, 0.5, 1],
        [60, 60, 62],
    )


def test_drums_are_no_part_and_other_channels_are(files):
    assert read_score(files.midi(scale([36], channel=9), scale([60]))).pitch == 60
    path = files.midi(scale([60]) + scale([48], channel=1), type=0)
    with pytest.raises(InputError, match="--part: 1 'channel 1', 2 'channel 2'"):
        read_score(path)
    assert read_score(path, "2").pitch == 48


def test_karaoke_words_go_to_the_part_that_they_fit(files):
    texts = [("@TSong", 0), ("\\Twin", 0), ("kle ", 480), ("/star", 470)]
    words = [MetaMessage("text", text=text, time=wait) for text, wait in texts]
    score = read_score(files.midi(words, scale([48] * 6, 1, 240), scale([60, 62, 64])))
    assert (score.pitch.tolist(), score.lyric) == ([60, 62, 64], ("Twin", "kle", "star"))


def test_shift_jis_lyrics(files):
    lyrics = [MetaMessage("lyrics", text=kana.encode("cp932").decode("latin-1")) for kana in "さくら"]
    track = [message for lyric in lyrics for message in (lyric, *scale([60]))]
    assert read_score(files.midi(track)).lyric == tuple("さくら")


def test_the_tracks_of_a_type_2_file_keep_their_own_tempo(files):
    tracks = [MetaMessage("set_tempo", tempo=10**6), *scale([48])], scale([60])
    assert read_score(files.midi(*tracks, type=1), 2).duration == 1
    assert read_score(files.midi(*tracks, type=2), 2).duration == 0.5


HEADER = MetaMessage("text", text="@KMIDI KARAOKE FILE")
IN_OCTAVES = [
    Message(kind, note=pitch - below, time=wait * (not below))
    for pitch in TUNE
    for kind, wait in (("note_on", 0), ("note_off", 480))
    for below in (0, 12)
]
LYRICS_ON_THE_BASS = [message for word in WORDS for message in (MetaMessage("lyrics", text=word), *scale([36]))]
CUES = [
    message
    for k, word in enumerate(WORDS)
    for message in (MetaMessage("lyrics", text=word, time=472 * bool(k)), *scale([60], ticks=8))
]


@pytest.mark.parametrize(
    "tracks",
    [
        [[HEADER], words(), [MetaMessage("text", text="Sequenced in 1997"), *scale(TUNE)]],
        [CUES, scale(TUNE, 3)],
        [[HEADER, *words()], IN_OCTAVES, scale([36, 43] * 4 + [36], 1)],
        [words("lyrics"), [Message("program_change", channel=1, program=33), *scale([50] * 8, 1)], scale(TUNE)],
        [words("lyrics"), named("Strings", *scale([65] * 8, 1)), named("Lead vocal", *scale(TUNE))],
        [words("lyrics"), named("Backing vocal", *scale([65] * 8, 1)), named("Melody", *scale(TUNE))],
        [words("lyrics"), scale(TUNE), scale(TUNE, 1)],
        [words("lyrics") + scale([48]), scale(TUNE, 1)],
        [LYRICS_ON_THE_BASS, named("Melody", *scale(TUNE, 1))],
    ],
    ids=["header apart", "cue notes", "octaves", "bass", "named", "backing", "doubled", "stray note", "on the bass"],
)
def test_the_voice_is_found_in_a_karaoke_file(files, tracks):
    score = read_score(files.midi(*tracks))
    assert (score.pitch.tolist(), score.lyric, set(score.duration)) == (TUNE, WORDS, {0.5})


def test_parts_that_fit_the_words_alike_are_listed_and_either_can_be_chosen(files):
    path = files.midi(words("lyrics"), named("Flute", *scale(TUNE)), named("Oboe", *scale([65] * 9, 1)))
    with pytest.raises(InputError, match=r"--part: 1 'Flute' \(lyrics\), 2 'Oboe' \(lyrics\)"):
        read_score(path)
    assert read_score(path, "oboe").lyric[:8] == WORDS


@pytest.mark.parametrize("ticks", [1920, 120], ids=["chords", "arpeggios"])
def test_words_that_fit_no_part_choose_none(files, ticks):
    with pytest.raises(InputError, match="there are 2 parts"):
        read_score(files.midi(words("lyrics"), scale([60], ticks=3840), scale([64] * (3840 // ticks), 1, ticks)))


def test_line_marks_are_dropped_and_melismas_and_breaths_are_known(files):
    lyrics = ["{@LATIN}\\red ", "", "/sky\r\n", None, "<now/", "\r", "AP", "br"]
    assert read_score(files.midi(sung(lyrics))).lyric == ("red", "-", "sky", "-", "now", "-")
    assert read_score(files.midi(sung([None, "", "la"]))).lyric[0] == ""


def test_a_backslash_within_a_shift_jis_character_is_no_line_mark(files):
    lyrics = [text.encode("cp932").decode("latin-1") for text in ["{@JP}ソ", "ラ"]]
    assert read_score(files.midi(sung(lyrics))).lyric == ("ソ", "ラ")


@pytest.mark.parametrize(
    ("events", "around"),
    [
        (b"\x30\xff\x08\x05Voice\x30\xff\x60\x00", {}),
        (b"\x60\xb0\x07\x80", {}),
        (b"\x60\xff\x59\x02\x14\xff", {}),
        (b"\0\xb0\x07\x10\0\xf0\x02\x01\xf7\x60\x07\x11", {}),
        (b"\x60\xc0\0", {"before": b"XFIH\0\0\0\2ab", "after": b"\x1a" * 20}),
        (b"\0\xff\x51\x03\x01\0\0\x60\xc0\0", {"division": b"\xe8\x08"}),
    ],
    ids=["unknown meta events", "value of 128", "odd key", "running status", "other chunks", "SMPTE"],
)
def test_what_players_accept_is_read_and_survives_an_export(files, events, around):
    path = raw(files, events + TWO_NOTES, **around)
    write_dynamics(out := files.new(".mid"), path, np.array([0.6, 1.2]), np.array([0, -6]))
    for score in map(read_score, (path, out)):
        assert (score.onset.tolist(), score.pitch.tolist()) == ([0.5, 1], [60, 62])
    assert events[-2:] in out.read_bytes() and around.get("before", b"") in out.read_bytes()


def test_a_riff_wrapper_is_skipped(files):
    data = raw(files, TWO_NOTES).read_bytes()
    assert len(read_score(files.new(".mid", b"RIFF\0\0\0\0RMIDdata\0\0\0\0" + data))) == 2


def test_a_damaged_file_is_refused_and_not_read_in_part(files):
    with pytest.raises(InputError, match="endless number"):
        read_score(raw(files, b"\xff" * 20_000))
    with pytest.raises(InputError, match="ends too soon"):
        read_score(files.new(".mid", raw(files, TWO_NOTES).read_bytes()[:-12]))
    whole = files.midi(scale([60]), scale([62])).read_bytes()
    with pytest.raises(InputError, match="after 1 of its 2 tracks"):
        read_score(files.new(".mid", whole[: whole.rindex(b"MTrk")]))


@pytest.mark.parametrize(("limit", "cause"), [("MAX_EVENTS", "limit of 3 events"), ("MAX_TRACKS", "limit of 3 tracks")])
def test_notes_and_tracks_are_limited_and_curves_are_not(files, monkeypatch, limit, cause):
    monkeypatch.setattr(f"mgpvol.score.formats.midi.events.{limit}", 3)
    note = [mido.Message("note_on", note=60), mido.Message("note_off", note=60, time=480)]
    assert len(read_score(files.midi([*[mido.Message("pitchwheel")] * 9, *note]))) == 1
    with pytest.raises(InputError, match=cause):
        read_score(files.midi(*[note] * 4))
