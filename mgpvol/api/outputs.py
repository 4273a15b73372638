"""A performance or a prediction, written in the format that a file's extension asks for."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from mgpvol.api.destination import CENTS, HERTZ, Columns, Destination
from mgpvol.audio.preview import RATE, sing_expression
from mgpvol.backbone.errors import InputError
from mgpvol.backbone.files import PathLike
from mgpvol.backbone.pitch import to_pitch
from mgpvol.score.expression import Expression
from mgpvol.score.formats import naming, read_song
from mgpvol.score.notes import TOGETHER, Score
from mgpvol.score.song import ChosenPart, PartName, Song, Tempo
from mgpvol.singing.curve import Curve
from mgpvol.singing.performance import Performance
from mgpvol.singing.singer import Singer
from mgpvol.singing.strengths import Strengths

PITCH, VOLUME = "pitch", "volume"


def write_performance(
    performance: Performance | Mapping[PartName, Performance],
    out: PathLike | None,
    score: PathLike | None = None,
    part: PartName = None,
    *,
    language: str | None = None,
    **options: Any,
) -> None:
    """Write a performance into a .ustx, .mid or .ds project, sing it into a .wav file, or write it as a table.

        mgpvol.write_performance(singer.perform("song.ustx"), "sung.ustx", bars=(5, 12), plot="sung.png")

    `score` is the file that was performed, which the performance knows if it was read from one. `part` is the one
    that was performed; several are given as a mapping from each part to its performance. If `out` has the score's
    format, the rest of the file is kept. The options:

    - `bars` or `seconds`: (first, last), to write only that stretch. The last bar is included.
    - `add`: add to the curves that the project has, and do not replace them.
    - `retune`: also give the pitch to notes that are tuned already.
    - `controller`, `bend_range`: for MIDI, the controller for dynamics, and the range of pitch bend in semitones.
    - `in_place`: allow `out` to be the score itself.
    - `plot`: a .png, .svg or .pdf file in which to draw what was written.
    - `encoding`, `language`: as for `read_score`.
    """
    performances = performance if isinstance(performance, Mapping) else {part: performance}
    sources = [one.source for one in performances.values()]
    if not sources or (score is None and len(set(sources)) > 1):
        raise InputError("the performances are not of one score; give one for each part of the same file")
    destination = Destination(out, score or sources[0], **options)
    destination.check(sources)
    parts = {}
    for index, (name, one) in enumerate(performances.items()):
        if destination.needs_score:
            parts[_performed_song(destination, name, one, language)] = one
        else:
            parts[_song_of(one.score, index, name)] = one
    if destination.is_table:
        unit = next(iter(next(iter(parts.values())).curves)).unit
        destination.write_columns({song: _performance_columns(one) for song, one in parts.items()}, unit)
    else:
        _write_expressions(destination, parts)


def write_curve(
    curve: Curve,
    out: PathLike | None,
    score: PathLike | None = None,
    strength: float = 1.0,
    sample: int | None = None,
    part: PartName = None,
    **options: Any,
) -> None:
    """Write one target's prediction as a table, or its performance in any other format of `write_performance`.

    `strength` scales the departure from a flat performance. `sample` seeds a performance, written in place of the mean.
    The other arguments are those of `write_performance`.
    """
    strengths = all_strengths(strength, sample)
    language = options.pop("language", None)
    destination = Destination(out, score or curve.source, **options)
    destination.check([curve.source])
    if not destination.is_table:
        performance = replace(curve.perform(sample, strengths), source=curve.source)
        write_performance(performance, out, score, part, language=language, **options)
        return
    song = _song_of(curve.score)
    if destination.needs_score:
        song = read_song(str(destination.score), part, encoding=destination.encoding, language=language)
    pitch = _pitch_columns(curve.perform(sample, strengths)) if curve.target.name == PITCH else {}
    destination.write_columns({song: {**_curve_columns(curve, sample, strength), **pitch}}, curve.target.unit)


def write_prediction(
    singer: Singer,
    songs: Sequence[Song],
    destination: Destination,
    sample: int | None,
    strengths: Strengths,
    target: str | None,
) -> None:
    """What `mgpvol predict` does: write the singer's performance of some parts, or of one `target` in them."""
    first = singer.model(target).target
    names = [one.name for one in singer.targets if target in (None, one.name)]

    def perform(song: Song) -> Performance:
        whole = singer.perform(song.score, sample, strengths=strengths)
        return replace(whole, curves={one: values for one, values in whole.curves.items() if one.name in names})

    def tabulate(song: Song) -> Columns:
        strength = strengths.glides if first.name == PITCH else strengths.dynamics
        columns = _curve_columns(singer.predict(song.score, target=first.name), sample, strength)
        if PITCH not in names:
            return columns
        return {**columns, **_pitch_columns(singer.predict(song.score, target=PITCH).perform(sample, strengths))}

    with naming(str(destination.score)):
        made: dict[Song, Any] = {song: (tabulate if destination.is_table else perform)(song) for song in songs}
    if destination.is_table:
        destination.write_columns(made, first.unit)
    else:
        _write_expressions(destination, made)


def sing(performance: Performance) -> tuple[np.ndarray, int]:
    """The performance in a synthetic voice: mono samples from time 0, at about −20 dB of full scale, and their rate."""
    return np.concatenate([*sing_expression(performance.score, _expression(performance))], axis=None), RATE


def all_strengths(strength: float, sample: int | None, **sides: float | None) -> Strengths:
    """One `strength` for every one of the `sides` that has none of its own. Only a `sample` has an intonation."""
    common = Strengths(strength, strength, strength, None if sample is None else strength)
    return replace(common, **{side: value for side, value in sides.items() if value is not None})


def _write_expressions(destination: Destination, parts: Mapping[Song, Performance]) -> None:
    with naming(str(destination.path)):
        expressions = {song: _expression(performance) for song, performance in parts.items()}
    destination.write_expressions(expressions)


def _expression(performance: Performance) -> Expression:
    """Its pitch, and its volume or else the first target that can be a gain. It must have one or the other."""
    pitch = to_pitch(performance.hertz) if PITCH in performance.names else None
    curves = sorted(performance.curves.items(), key=lambda pair: pair[0].name != VOLUME)
    for target, values in curves:
        with suppress(InputError):
            return Expression(performance.times, target.gain_db(values), pitch)
    target, values = curves[0]
    return Expression(performance.times, target.gain_db(values) if pitch is None else None, pitch)


def _performed_song(destination: Destination, part: PartName, performance: Performance, language: str | None) -> Song:
    """The part of the score's file. A pitch is only right on the very notes that were performed."""
    song = read_song(str(destination.score), part, encoding=destination.encoding, language=language)
    read, performed = song.score, performance.score
    is_same = np.array_equal(read.pitch, performed.pitch) and np.allclose(read.onset, performed.onset, 0, TOGETHER)
    if PITCH in performance.names and not is_same:
        raise InputError(f"{destination.score}: other notes were performed; give the score and the part that were")
    return song


def _song_of(score: Score, index: int = 0, name: PartName = None) -> Song:
    return Song(score, Tempo()) if name is None else Song(score, Tempo(), ChosenPart(index, str(name)))


def _curve_columns(curve: Curve, sample: int | None, strength: float) -> Columns:
    if sample is None:
        low, high = curve.quantile([0.05, 0.95])
        columns = {"mean": curve.mean, "q05": low, "q95": high, "phrasing": curve.phrasing}
    else:
        columns = {"sample": curve.sample(1, sample)[0]}
    flat = curve.target.flat
    return {"time": curve.times} | {name: flat + strength * (values - flat) for name, values in columns.items()}


def _performance_columns(performance: Performance) -> Columns:
    others = {name: performance[name] for name in performance.names if name != PITCH}
    return {"time": performance.times, **others, **(_pitch_columns(performance) if PITCH in performance.names else {})}


def _pitch_columns(performance: Performance) -> Columns:
    return {HERTZ: performance.hertz, CENTS: performance.pitch}
