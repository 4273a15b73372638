"""DiffSinger's .ds: a JSON list of segments, each with its own notes, phonemes and pitch curve."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.pitch import to_hertz, to_pitch
from mgpvol.backbone.text import decode_utf8, read_bytes
from mgpvol.score.expression import Amendment, Expression, bridged, nearest_note, report_kept, written_pitch
from mgpvol.score.formats import naming
from mgpvol.score.formats.diffsinger import notes_of, score_of, sequence
from mgpvol.score.notes import MAX_SECONDS, Score, check_count
from mgpvol.score.song import PartName, Song, Tempo

MAX_MEGABYTES = 50  # Several curves at 5 ms, for an hour.
TIMESTEP = 0.002  # Seconds. A segment starts between frames, and a longer step would cut the corners of a glide.
GLIDE = 0.08  # Seconds, of the plain line from which a drawn curve is taken to depart.


class _Segment:
    """One phrase. `fields` is its JSON object, and `notes` are timed from the start of the song."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.fields = fields
        self._row = {key: str(value) for key, value in fields.items() if value not in (None, "", "None")}
        if "note_seq" not in self._row or "note_dur" not in self._row:
            raise InputError("it lacks note_seq or note_dur; export the project again, with its notes")
        self.offset = sequence(self._row, "offset", float, 1)[0] if "offset" in fields else 0.0
        notes = notes_of(self._row)
        self.seconds = float(notes.duration.sum())
        if not (abs(self.offset) < MAX_SECONDS and 0 <= self.seconds < MAX_SECONDS):
            raise InputError("its offset or a note_dur is out of range; give them in seconds")
        self.notes = notes._replace(onset=self.offset + notes.onset)
        self.is_tuned = "f0_seq" in self._row
        self.is_sung = bool((np.isfinite(notes.pitch) & (notes.duration > 0)).any())

    @property
    def score(self) -> Score:
        """Its sung notes, without lyrics."""
        sung = np.isfinite(self.notes.pitch)
        return Score(self.notes.onset[sung], self.notes.duration[sung], self.notes.pitch[sung])

    def f0(self) -> tuple[np.ndarray, np.ndarray]:
        """The times of its curve, and the curve as MIDI pitch. Like DiffSinger, it bridges what is unvoiced."""
        hertz = np.array(sequence(self._row, "f0_seq", float))
        times = self.offset + self._timestep * np.arange(len(hertz))
        return times, bridged(times, times, to_pitch(np.where(hertz > 0, hertz, np.nan)))

    def with_pitch(self, expression: Expression, song: Score, how: Amendment) -> dict[str, Any]:
        """Its JSON object with the expression's pitch. One without a curve gets a whole one, as none can have gaps."""
        step = self._timestep / math.ceil(self._timestep / TIMESTEP) if self.is_tuned else TIMESTEP
        old_times, old = self.f0() if self.is_tuned else (np.array([self.offset]), None)
        end = max(self.offset + self.seconds, old_times[-1])
        times = self.offset + step * np.arange(math.ceil((end - self.offset) / step) + 1)
        pitch = self._sung_pitch(expression, song, times)
        if old is not None:
            pitch -= self._plain_pitch(times, step) if how.add else 0
            pitch = how.blend(times, np.interp(times, old_times, old), pitch, how.covers(times, self.score))
        curve = " ".join(map("{:.2f}".format, to_hertz(pitch).tolist()))
        return self.fields | {"f0_seq": curve, "f0_timestep": str(step)}

    def _sung_pitch(self, expression: Expression, song: Score, times: np.ndarray) -> np.ndarray:
        """The expression's pitch on its own notes, but for any that another segment sings over."""
        own = self.score
        is_in_song = written_pitch(song, own.onset + own.duration / 2) == own.pitch
        written = written_pitch(own, times)
        pitch = np.where(is_in_song[nearest_note(own, times)], expression.pitch_at(times), written)
        pitch = np.where(np.isnan(written) | np.isnan(pitch), written, pitch)
        return bridged(times, times, pitch) if np.isfinite(pitch).any() else np.full(len(times), own.pitch[0])

    def _plain_pitch(self, times: np.ndarray, step: float) -> np.ndarray:
        from scipy.ndimage import uniform_filter1d

        own = self.score
        return uniform_filter1d(own.pitch[nearest_note(own, times)], round(GLIDE / step))

    @property
    def _timestep(self) -> float:
        (step,) = sequence(self._row, "f0_timestep", float, 1)
        if not TIMESTEP / 10 <= step <= 1:
            raise InputError(f"its f0_timestep is {step:g}; give it in seconds, such as 0.005")
        return step


class Project:
    """A .ds file, whose notes are `song`. It is one part in UTF-8, so `part` and `encoding` have nothing to settle."""

    def __init__(self, data: bytes, part: PartName = None, encoding: str | None = None) -> None:
        self._document = _parsed(data)
        self._segments = []
        for number, fields in enumerate(self._document if isinstance(self._document, list) else [self._document], 1):
            with naming(f"segment {number}"):
                if not isinstance(fields, dict):
                    raise InputError("it is no JSON object; export the project again")
                self._segments.append(_Segment(fields))
        check_count(sum(len(segment.notes.onset) for segment in self._segments) // 2)  # Rests are among them.
        self.song = Song(score_of([segment.notes for segment in self._segments]), Tempo())

    def pitch(self, times: np.ndarray) -> np.ndarray:
        """The MIDI pitch of the curves at `times` in seconds. It is NaN in rests, and where DiffSinger will choose."""
        pitch = np.full(len(times), np.nan)
        for segment in self._segments:
            if segment.is_tuned and segment.is_sung:
                sung = np.isfinite(written_pitch(segment.score, times))
                pitch[sung] = np.interp(times[sung], *segment.f0())
        return pitch

    def amended(self, expression: Expression, how: Amendment) -> bytes:
        """The file with the expression's pitch. A segment that has a curve counts as tuned."""
        score = self.song.score
        segments, kept = [], np.zeros(len(score), bool)
        for number, segment in enumerate(self._segments, 1):
            segments.append(segment.fields)
            if not segment.is_sung or not how.notes(own := segment.score).any():
                continue
            if segment.is_tuned and not (how.retune or how.add):
                kept[nearest_note(score, own.onset + own.duration / 2)] = True
                continue
            with naming(f"segment {number}"):
                segments[-1] = segment.with_pitch(expression, score, how)
        report_kept(kept & how.notes(score), self.song.part.name)
        document = segments if isinstance(self._document, list) else segments[0]
        return json.dumps(document, ensure_ascii=False, indent=2).encode(errors="backslashreplace") + b"\n"


def read(path: Path, part: PartName, encoding: str | None) -> Song:
    """The notes of all its segments."""
    return Project(read_bytes(path, MAX_MEGABYTES)).song


def _parsed(data: bytes) -> Any:
    text = decode_utf8(data, "DiffSinger")
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"cannot be read as JSON ({str(error)[:80]}); export it again") from error
