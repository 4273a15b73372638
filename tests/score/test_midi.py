import pytest
from mido import Message, MetaMessage

from mgpvol.backbone.errors import InputError
from mgpvol.score.formats import read_score


def scale(pitches, channel=0, ticks=480):
    kinds = (("note_on", 0), ("note_off", ticks))
    return [Message(kind, note=pitch, channel=channel, time=wait) for pitch in pitches for kind, wait in kinds]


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


def test_smpte_time_is_refused(files):
    with pytest.raises(InputError, match="SMPTE"):
        read_score(files.midi(scale([60]), ticks_per_beat=-6360))


@pytest.mark.parametrize(
    ("events", "cause"),
    [(b"\xff" * 20_000, "endless number"), (b"\x60\xff\x60\x00", "non-standard event")],
    ids=["long", "odd"],
)
def test_events_that_mido_would_mishandle_are_refused(files, events, cause):
    header = b"MThd\0\0\0\6\0\0\0\1\0\x60MTrk" + len(events).to_bytes(4)
    with pytest.raises(InputError, match=cause):
        read_score(files.new(".mid", header + events))
