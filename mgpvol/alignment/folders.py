"""What a folder of takes holds: recordings, the score of each, and files that are neither."""

from collections.abc import Sequence
from pathlib import Path

from mgpvol.alignment.names import key, keys_within
from mgpvol.alignment.pairing import Pair, Pairing, Source
from mgpvol.alignment.reading import Reading
from mgpvol.alignment.summary import Summary
from mgpvol.backbone.audio import AUDIO_SUFFIXES, audio_files
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike, files_in
from mgpvol.backbone.tables import read_table
from mgpvol.score.formats import SCORE_SUFFIXES, holds_notes
from mgpvol.score.formats.diffsinger import read_transcriptions

TRANSCRIPTIONS = "transcriptions.csv"  # DiffSinger's name for the table of all a data set's notes.


def take_files(folder: PathLike) -> tuple[Path, ...]:
    """Every file that `read_takes` may read. None is opened."""
    recordings, scores = _recordings_and_scores(Path(folder))
    return tuple(path.resolve() for path in (*recordings, *scores))


def pair_files(folder: Path, reading: Reading, summary: Summary, unscored_too: bool = False) -> list[Pair]:
    """The recordings to listen to: those with a score or, if there is no score at all or `unscored_too`, every one.

    `folder` may also be a single recording. What is passed over goes into the `summary`.
    """
    recordings, scores = _recordings_and_scores(folder)
    sources = [source for path in scores for source in _sources(path, reading, summary)]
    recordings = _one_format_each(recordings, summary)
    pairing = Pairing(recordings, sources)
    pairs = [pairing.pair(path) for path in recordings]
    if folder.is_file():
        return pairs
    for path in files_in(folder, recursive=True):
        if path.suffix.lower() not in (*AUDIO_SUFFIXES, *SCORE_SUFFIXES):
            summary.pass_over(path, "Neither a recording nor a score")
    if not sources:
        return pairs
    _check_sources(pairs, sources, summary)
    return pairs if unscored_too else _scored(pairs, summary)


def _recordings_and_scores(folder: Path) -> tuple[list[Path], list[Path]]:
    """By their suffixes alone. A single recording has only the scores beside it that its name mentions."""
    if folder.is_file() and folder.suffix.lower() in AUDIO_SUFFIXES:
        mentioned = set(keys_within(folder.stem))
        beside = files_in(folder.parent, SCORE_SUFFIXES)
        return [folder], [path for path in beside if key(path.stem) in mentioned]
    return audio_files(folder, recursive=True), files_in(folder, SCORE_SUFFIXES, recursive=True)


def _sources(path: Path, reading: Reading, summary: Summary) -> list[Source]:
    """The scores in a file: one, a data set's many, or none, as in a pitch table or bare phoneme labels."""
    if key(path.name) == TRANSCRIPTIONS and "note_seq" in read_table(path, ["name"], encoding=reading.encoding):
        rows = read_transcriptions(path, encoding=reading.encoding, language=reading.language)
        return [Source(path, name, score) for name, score in rows.items()]
    if holds_notes(path):
        return [Source(path, path.stem)]
    summary.pass_over(path, "No notes in it")
    return []


def _one_format_each(recordings: Sequence[Path], summary: Summary) -> list[Path]:
    """Of `song.wav` and `song.mp3`, the one that kept more of the sound."""
    best: dict[Path, Path] = {}
    for path in sorted(recordings, key=lambda path: AUDIO_SUFFIXES.index(path.suffix.lower())):
        if best.setdefault(path.with_suffix(""), path) != path:
            summary.pass_over(path, "The same take in another format")
    return sorted(best.values())


def _check_sources(pairs: list[Pair], sources: list[Source], summary: Summary) -> None:
    """Note the scores that no recording has, unless that is all of them, which is a mistake."""
    used = {pair.source for pair in pairs if pair.source}
    if not used:
        example = pairs[0].recording.name
        raise InputError(
            f"{sources[0].path}: no recording has this name; name each score after its recording, such as {example}, "
            "or move the scores elsewhere to have the recordings transcribed"
        )
    used_files, used_songs = {source.path for source in used}, {key(source.name) for source in used}
    for source in sources:
        if source.path in used_files:
            continue
        if key(source.name) in used_songs:
            summary.pass_over(source.path, "Another score of that name was read")
        else:
            summary.leave_out(source.path, "No recording has its name")


def _scored(pairs: list[Pair], summary: Summary) -> list[Pair]:
    """Transcribed takes are not mixed with scored ones, whose fit they do not improve."""
    for pair in pairs:
        if pair.source is None:
            summary.leave_out(pair.recording, "No score has its name")
    return [pair for pair in pairs if pair.source]
