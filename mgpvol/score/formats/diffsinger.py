"""The transcriptions.csv of a DiffSinger data set: one row of notes and phonemes for each recording."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.tables import read_table
from mgpvol.score.formats import naming
from mgpvol.score.lyrics.pronunciation import lyrics_from_phonemes
from mgpvol.score.note_names import named_pitch
from mgpvol.score.notes import Score
from mgpvol.score.song import MELISMA
from mgpvol.score.stretches import nearest

COLUMNS = ("name", "ph_seq")  # What every such file has. One for an acoustic model alone has no notes.
REST = "rest"
SILENCES = ("AP", "SP", "EP", "GS", "sil", "pau", "br")  # Breath, silence, exhalation and a glottal stop.
SECOND_OF_A_PAIR = ("w", "y", "l", "r")  # With the consonant before them, they open a syllable: "k w", "t r".
SONORANTS = (*SECOND_OF_A_PAIR, "m", "n")  # These stay with the vowel before: "star-light".

Row = Mapping[str, str]


class Notes(NamedTuple):
    """A row's notes and rests, which have NaN as their pitch, with the phonemes of the syllable that each starts."""

    onset: np.ndarray
    duration: np.ndarray
    pitch: np.ndarray
    phonemes: list[list[str]]


def read_transcriptions(
    path: PathLike, *, encoding: str | None = None, language: str | None = None
) -> dict[str, Score]:
    """The score of each recording, by its name without a suffix. A recording that has only rests is left out.

    `encoding` and `language` are as for `read_score`.
    """
    table = read_table(path, COLUMNS, encoding=encoding)
    if "note_seq" not in table or "note_dur" not in table:
        raise InputError(f"{path}: it has phonemes and no notes; add the columns note_seq and note_dur")
    columns = {name: table.text(name) for name in table.cells}
    scores: dict[str, Score] = {}
    for k, line in enumerate(table.lines):
        row = {name: cells[k] for name, cells in columns.items()}
        with naming(f"{path}, line {line}"):
            if row["name"] in scores:
                raise InputError(f"{row['name'][:40]!r} has a row already; delete one of them")
            if set(row["note_seq"].lower().split()) != {REST}:
                scores[row["name"]] = score_of([notes_of(row)], language)
    return scores


def notes_of(row: Row) -> Notes:
    """The notes of a data set's row, or of a segment of a .ds file, timed from its start."""
    pitch = np.array(sequence(row, "note_seq", lambda name: np.nan if name.lower() == REST else named_pitch(name)))
    duration = np.array(sequence(row, "note_dur", float, len(pitch)))
    if not (np.isfinite(duration) & (duration >= 0)).all():
        raise InputError("note_dur holds a length that is negative or no number; correct it")
    onset = np.cumsum(duration) - duration
    return Notes(onset, duration, pitch, _phonemes_by_note(row, onset, ~np.isnan(pitch)))


def score_of(rows: Sequence[Notes], language: str | None = None) -> Score:
    """The sung notes of some rows together, with lyrics that are spelt from their phonemes."""
    onset, duration, pitch = np.hstack([np.empty((3, 0)), *(notes[:3] for notes in rows)])
    sung, phonemes = ~np.isnan(pitch), [syllable for notes in rows for syllable in notes.phonemes]
    lyrics = lyrics_from_phonemes(phonemes)
    if any(lyrics):
        lyrics = [lyric or MELISMA for lyric in lyrics]
    return Score(onset[sung], duration[sung], pitch[sung], np.array(lyrics)[sung].tolist(), language=language)


def _phonemes_by_note(row: Row, onset: np.ndarray, sung: np.ndarray) -> list[list[str]]:
    """The phonemes of the syllable that each note starts; none for a rest or a slurred note.

    A group of phonemes runs from one note's vowel to the next, so it ends in the consonants that open the next.
    """
    by_note: list[list[str]] = [[] for _ in onset]
    groups = _groups(row)
    notes = _notes_of_groups(row, groups, onset)
    opening: list[str] = []
    for k, (group, note) in enumerate(zip(groups, notes, strict=True)):
        next_is_sung = k + 1 < len(groups) and sung[notes[k + 1]] and groups[k + 1][0] not in SILENCES
        own_count = len(group) - _opening_count(group) if next_is_sung else len(group)
        if sung[note]:
            by_note[note] += [phoneme for phoneme in opening + group[:own_count] if phoneme not in SILENCES]
        opening = group[own_count:]
    return by_note


def _groups(row: Row) -> list[list[str]]:
    """The phonemes, divided as `ph_num` says, or else at each vowel and silence."""
    phonemes = [phoneme.rpartition("/")[2] for phoneme in row.get("ph_seq", "").split()]  # No prefix such as zh/.
    if row.get("ph_num"):
        counts = sequence(row, "ph_num", int)
        if sum(counts) != len(phonemes) or min(counts) < 1:
            raise InputError(f"ph_num counts {sum(counts)} phonemes and ph_seq has {len(phonemes)}; correct one")
        ends = np.cumsum(counts).tolist()
        return [phonemes[end - count : end] for end, count in zip(ends, counts, strict=True)]
    groups: list[list[str]] = []
    for phoneme in phonemes:
        if not groups or _is_vowel(phoneme) or phoneme in SILENCES:
            groups.append([])
        groups[-1].append(phoneme)
    return groups


def _notes_of_groups(row: Row, groups: Sequence[Sequence[str]], onset: np.ndarray) -> list[int]:
    """The note on which each group starts: the unslurred notes in turn, or else the nearest in time."""
    slurred = sequence(row, "note_slur", int, len(onset)) if row.get("note_slur") else [0] * len(onset)
    unslurred = [note for note, is_slurred in enumerate(slurred) if not is_slurred]
    if not groups or (len(unslurred) == len(groups) and (row.get("note_slur") or not row.get("ph_dur"))):
        return unslurred[: len(groups)]
    lengths = sequence(row, "ph_dur", float, sum(map(len, groups)))
    first_phonemes = np.cumsum([0, *map(len, groups[:-1])])
    starts = np.cumsum([0, *lengths])[first_phonemes]
    return nearest(onset, starts).tolist()


def _opening_count(group: Sequence[str]) -> int:
    """How many of a group's last phonemes open the next syllable: all after a silence, and else one or a pair."""
    consonants = list(takewhile(_can_open_a_syllable, reversed(group[1:])))
    if group[-1 - len(consonants)] in SILENCES:
        return len(consonants)
    is_pair = len(consonants) > 1 and consonants[0] in SECOND_OF_A_PAIR and consonants[1] not in SONORANTS
    return 2 if is_pair else min(len(consonants), 1)


def _can_open_a_syllable(phoneme: str) -> bool:
    return not _is_vowel(phoneme) and phoneme not in (*SILENCES, "cl", "ng")


def _is_vowel(phoneme: str) -> bool:
    return bool(re.search("[aeiouAEIOU@]|^N$", phoneme))


def sequence[Value](row: Row, column: str, convert: Callable[[str], Value], count: int | None = None) -> list[Value]:
    """The values in a cell, which are separated by spaces. There must be `count` of them, if that is given."""
    try:
        values = [convert(word) for word in row.get(column, "").split()]
    except ValueError as error:
        raise InputError(f"{column} holds a value that cannot be read ({str(error)[:60]}); correct it") from None
    if count is not None and len(values) != count:
        raise InputError(f"{column} has {len(values)} values where {count} are needed; correct it")
    return values
