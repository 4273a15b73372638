"""A new USTX project, which holds a track of notes for each part."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import yaml

from mgpvol.score.bars import Bars
from mgpvol.score.formats.ustx.notes import SHORTEST_NOTE, VIBRATO_KEYS, Point, UtauNote, Vibrato
from mgpvol.score.formats.ustx.yaml_text import on_one_line, quoted
from mgpvol.score.lyrics import UNKNOWN, sound_classes
from mgpvol.score.lyrics.east_asian import KANA
from mgpvol.score.notes import Score
from mgpvol.score.song import Song, Tempo

TICKS_PER_QUARTER = 480  # OpenUtau's own.
QUIETEST, LOUDEST = -239, 120  # The range of `dyn`, in tenths of a dB. One step lower mutes.
FURTHEST_CENTS = 1200  # That of `pitd`, either way.
LEGATO_WITHIN = 60  # Ticks by which a sequencer may have cut a note short before its melisma.
HOLD = "+~"  # The lyric that holds the vowel of the note that it touches.
NO_LYRIC = "a"  # As OpenUtau gives to a new note.
MELISMAS = re.compile(r"[-ー‐–—―−]+")
_VOWELS, _KANA_VOWELS = "aeioun", "あえいおうん"  # In the order of the classes of vowel.
_TRACK = """\
- phonemizer: OpenUtau.Core.DefaultPhonemizer
  track_name: {name}
"""
_CLIP = """\
- name: {name}
  track_no: {number}
  position: 0
  curves: []
  notes:
"""
_NOTE = """\
  - position: {position}
    duration: {duration}
    tone: {tone}
    lyric: {lyric}
{tuning}"""
_TUNING = """\
    pitch:
      data: {points}
      snap_first: {snaps}
    vibrato: {vibrato}
"""


def blank(songs: Sequence[Song]) -> bytes:
    """A project of the songs' notes and lyrics, in the tempo and the bars that they share."""
    return project_of([(song.part.name, _utau_notes(song)) for song in songs], songs[0].tempo, songs[0].bars)


def project_of(tracks: Sequence[tuple[str, Sequence[UtauNote]]], tempo: Tempo, bars: Bars | None = None) -> bytes:
    """A project with a track for each name and its notes, which are in order."""
    expressions = [
        _curve_kind("dynamics", "dyn", QUIETEST - 1, LOUDEST),
        _curve_kind("pitch deviation", "pitd", -FURTHEST_CENTS, FURTHEST_CENTS),
    ]
    settings = {
        "name": "Voice",
        "ustx_version": "0.6",  # OpenUtau looks for this key in the first ten lines.
        "resolution": TICKS_PER_QUARTER,
        "bpm": tempo.changes[0][1],
        "time_signatures": [
            {"bar_position": before, "beat_per_bar": beats, "beat_unit": unit}
            for before, _, beats, unit in (bars or Bars()).signatures()
        ],
        "tempos": [{"position": round(at * TICKS_PER_QUARTER), "bpm": bpm} for at, bpm in tempo.changes],
        "expressions": {kind["abbr"]: kind for kind in expressions},
    }
    # Names and notes are written from templates, since PyYAML takes 20 times as long over them.
    lines = [yaml.safe_dump(settings, sort_keys=False), "tracks:\n"]
    lines += [_TRACK.format(name=quoted(name)) for name, _ in tracks]
    lines.append("voice_parts:\n")
    for number, (name, notes) in enumerate(tracks):
        lines += [_CLIP.format(name=quoted(name), number=number), *map(_note, _long_enough(notes))]
    return "".join([*lines, "wave_parts: []\n"]).encode()


def _utau_notes(song: Song) -> list[UtauNote]:
    """OpenUtau carries a syllable on only to a note that touches the last. After a rest, its vowel is sung anew."""
    score, vowels = song.score, None
    starts = song.ticks(score.onset, TICKS_PER_QUARTER).tolist()
    ends = song.ticks(score.offset, TICKS_PER_QUARTER).tolist()
    notes: list[UtauNote] = []
    for k, (start, end, pitch, lyric) in enumerate(zip(starts, ends, score.pitch.tolist(), score.lyric, strict=True)):
        if MELISMAS.fullmatch(lyric):
            if notes and start - notes[-1].end <= LEGATO_WITHIN:
                notes[-1], lyric = notes[-1]._replace(end=start), HOLD
            else:
                vowels = vowels or _vowels(score)
                lyric = vowels[k]
        notes.append(UtauNote(start, end, round(pitch), lyric or NO_LYRIC))
    return notes


def _vowels(score: Score) -> list[str]:
    """Each note's vowel as a lyric, in the song's own script if that is kana."""
    spelling = _KANA_VOWELS if any(KANA.search(lyric.strip("ー")) for lyric in score.lyric) else _VOWELS
    return [spelling[0 if vowel == UNKNOWN else vowel] for vowel in sound_classes(score).vowel]


def _long_enough(notes: Sequence[UtauNote]) -> list[UtauNote]:
    """A very short note takes the ticks that it lacks from the start of the next, which OpenUtau would else drop."""
    fitted, free_from = [], 0
    for note in notes:
        start = max(round(note.start), free_from)
        free_from = max(round(note.end), start + SHORTEST_NOTE)
        fitted.append(note._replace(start=start, end=free_from))
    return fitted


def _note(note: UtauNote) -> str:
    timing = {"position": note.start, "duration": note.end - note.start, "tone": round(note.tone)}
    return _NOTE.format(
        **timing, lyric=quoted(note.lyric), tuning=_tuning(tuple(note.points), note.snaps, note.vibrato)
    )


@lru_cache(1)  # Most notes have the same.
def _tuning(points: tuple[Point, ...], snaps: bool, vibrato: Vibrato) -> str:
    return _TUNING.format(
        points=on_one_line([point._asdict() for point in points]),
        snaps=str(snaps).lower(),
        vibrato=on_one_line(dict(zip(VIBRATO_KEYS, vibrato, strict=True))),
    )


def _curve_kind(name: str, abbreviation: str, lowest: int, highest: int) -> dict[str, Any]:
    kind = {"name": f"{name} (curve)", "abbr": abbreviation, "type": "Curve"}
    return kind | {"min": lowest, "max": highest, "default_value": 0, "is_flag": False}
