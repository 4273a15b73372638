"""A new USTX project, which holds one track of notes."""

from typing import Any

import yaml

from mgpvol.score.song import Song

TICKS_PER_QUARTER = 480  # OpenUtau's own.
QUIETEST, LOUDEST = -239, 120  # The range of `dyn`, in tenths of a dB. One step lower mutes.
GLIDE_MS = 40  # To either side of a note's start, as OpenUtau draws a new note.


def blank(song: Song) -> bytes:
    """A project of the song's tempo, notes and lyrics."""
    score = song.score
    starts = song.ticks(score.onset, TICKS_PER_QUARTER).tolist()
    ends = song.ticks(score.offset, TICKS_PER_QUARTER).tolist()
    notes = [_note(*values) for values in zip(starts, ends, score.pitch.tolist(), score.lyric, strict=True)]
    dynamics = {"name": "dynamics (curve)", "abbr": "dyn", "type": "Curve", "min": QUIETEST - 1, "max": LOUDEST}
    project = {
        "name": "Voice",
        "ustx_version": "0.6",  # OpenUtau looks for this key in the first ten lines.
        "resolution": TICKS_PER_QUARTER,
        "bpm": song.tempo.changes[0][1],
        "time_signatures": [{"bar_position": 0, "beat_per_bar": 4, "beat_unit": 4}],
        "tempos": [{"position": round(at * TICKS_PER_QUARTER), "bpm": bpm} for at, bpm in song.tempo.changes],
        "expressions": {"dyn": {**dynamics, "default_value": 0, "is_flag": False}},
        "tracks": [{"phonemizer": "OpenUtau.Core.DefaultPhonemizer", "track_name": "Voice"}],
        "voice_parts": [{"name": "Voice", "track_no": 0, "position": 0, "notes": notes, "curves": []}],
        "wave_parts": [],
    }
    return yaml.dump(project, Dumper=_Dumper, sort_keys=False, allow_unicode=True, encoding="utf-8")


def _note(start: int, end: int, pitch: float, lyric: str) -> dict[str, Any]:
    """A note between two ticks, with OpenUtau's defaults: a short glide, no vibrato, and "a" where it has no lyric."""
    return {
        "position": start,
        "duration": end - start,
        "tone": round(pitch),
        "lyric": _Lyric(lyric or "a"),
        "pitch": {"data": [{"x": x, "y": 0, "shape": "io"} for x in (-GLIDE_MS, GLIDE_MS)], "snap_first": True},
        "vibrato": {"length": 0, "period": 175, "depth": 25, "in": 10, "out": 10, "shift": 0, "drift": 0},
    }


class _Lyric(str):
    """Always quoted, because YAML's dialects disagree on which bare words are text."""


class _Dumper(yaml.CSafeDumper):
    """A dumper of our own, so that PyYAML's is left as it is."""


_Dumper.add_representer(_Lyric, lambda dumper, lyric: dumper.represent_scalar("tag:yaml.org,2002:str", str(lyric), '"'))
