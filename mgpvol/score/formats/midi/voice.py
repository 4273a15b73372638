"""Which part of a MIDI file is the voice: the one that the lyrics fit. Where several fit alike, all are returned."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mgpvol.score.formats.midi.lyrics import Lyrics
from mgpvol.score.formats.midi.parts import Part
from mgpvol.score.song import MELISMA, Note, is_named_as_voice, with_melismas
from mgpvol.score.stretches import nearest

LYRIC_WITHIN = 0.25  # Quarters between a lyric and the start of its note; karaoke shows words a little early.
LEGATO_WITHIN = 0.125  # Quarters between two notes of a melisma, which sequencers cut short or let overlap.
LONGEST_CUE = 1 / 16  # Quarters. Notes that are mostly shorter only time the display of the words.
LEAST_COVERAGE = 0.5  # A part with a note for fewer of the syllables does not sing them.
LEAST_AGREEMENT = 0.7  # Below it, a part may be an accompaniment in a file that leaves the melody to the singer.
MOST_NOTES_AT_ONCE = 1.2  # On average, in a sung line that divides now and then.
NEARLY = 0.85  # A part that comes this near the best one is its rival: melismas and slips cost a true voice as much.
LOWEST_VOICE = 45  # A2. The median pitch of a bass singer's song lies above it, and a bass line's below.
BASS_PROGRAMS = range(32, 40)  # General MIDI's basses, counted from 0.


class _Fit(NamedTuple):
    """How well a part fits lyrics: the share of syllables that have a note, and that with the converse (their F1)."""

    part: Part
    coverage: float
    agreement: float


def singers_of(lyrics: Lyrics, parts: Sequence[Part]) -> list[Part]:
    """The parts that may sing these lyrics: one where that is clear, several where it is in doubt, or none."""
    fits = [_fit(lyrics, part) for part in parts]
    fits = [fit for fit in fits if fit.coverage >= LEAST_COVERAGE]
    fits = [fit for fit in fits if not _is_cue_line(fit.part)] or fits
    if not fits:
        return []
    best_coverage = max(fit.coverage for fit in fits)
    covering = [fit for fit in fits if fit.coverage >= NEARLY * best_coverage]
    # What the file says counts before rhythm, in which an accompaniment can fit better than a voice with melismas.
    declared = [fit for fit in covering if fit.part.track == lyrics.track and _is_singable(fit.part)]
    declared = declared or [fit for fit in covering if is_named_as_voice(fit.part.name)]
    fits = declared or [fit for fit in fits if _is_in_a_voice_s_range(fit.part)] or fits
    best_agreement = max(fit.agreement for fit in fits)
    if best_agreement < LEAST_AGREEMENT and len(declared) != 1:
        return []
    rivals = [fit.part for fit in fits if fit.agreement >= NEARLY * best_agreement]
    return rivals[:1] if all(_is_doubling(part, rivals[0]) for part in rivals) else rivals


def sung_notes(part: Part, all_lyrics: Sequence[Lyrics]) -> list[Note]:
    """The part's notes, with its own track's lyrics or else with those that fit it best, if any do."""
    candidates = [(lyrics, _fit(lyrics, part).coverage) for lyrics in all_lyrics]
    fitting = [(lyrics, coverage) for lyrics, coverage in candidates if coverage >= LEAST_COVERAGE]
    own = [(lyrics, coverage) for lyrics, coverage in candidates if lyrics.track == part.track]
    usable = [pair for pair in fitting if pair[0].track == part.track] or fitting or own
    if not usable:
        return part.notes
    lyrics = max(usable, key=lambda pair: pair[1])[0]
    placed = _place(lyrics, part)
    notes = [note._replace(lyric=placed.get(k, "")) for k, note in enumerate(part.top_line)]
    return with_melismas(notes, LEGATO_WITHIN)


def _place(lyrics: Lyrics, part: Part) -> dict[int, str]:
    """Each syllable by the index of the note, in the part's top line, that starts nearest to it."""
    note = nearest(part.starts, lyrics.quarters)
    distance = np.abs(part.starts[note] - lyrics.quarters)
    placed: dict[int, str] = {}
    for k in np.flatnonzero(distance <= LYRIC_WITHIN).tolist():
        if placed.get(int(note[k]), MELISMA) == MELISMA:  # The first syllable stays, and outranks an empty event.
            placed[int(note[k])] = lyrics.syllables[k]
    return placed


def _fit(lyrics: Lyrics, part: Part) -> _Fit:
    placed, syllables = len(_place(lyrics, part)), len(np.unique(lyrics.quarters))
    return _Fit(part, placed / syllables, 2 * placed / (syllables + len(part.top_line)))


def _is_cue_line(part: Part) -> bool:
    return bool(np.median([note.end - note.start for note in part.top_line]) < LONGEST_CUE)


def _is_singable(part: Part) -> bool:
    return len(part.notes) <= MOST_NOTES_AT_ONCE * len(part.top_line) and _is_in_a_voice_s_range(part)


def _is_in_a_voice_s_range(part: Part) -> bool:
    return part.program not in BASS_PROGRAMS and bool(np.median([note.pitch for note in part.top_line]) >= LOWEST_VOICE)


def _is_doubling(part: Part, other: Part) -> bool:
    """Whether two parts play the same notes, so that it does not matter which is read."""
    return [note[:3] for note in part.top_line] == [note[:3] for note in other.top_line]
