"""Checking a take against its score, and moving the score onto it where they differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mgpvol.alignment.agreement import (
    PASSAGE_SLACK,
    USUAL_LEAD,
    lateness,
    over_passages,
    plainly_fits,
    same_song,
    sung_key,
    voice_near_notes,
)
from mgpvol.alignment.melody import Melody
from mgpvol.alignment.retiming import SQUEEZED, retimed
from mgpvol.alignment.straying import Span, other_tunes
from mgpvol.alignment.warping import find_warp
from mgpvol.alignment.wording import count
from mgpvol.audio.pitch import PitchTrack
from mgpvol.audio.windows import around, runs
from mgpvol.score.notes import Score

LEAST_VOICE = 0.2  # Seconds. Less is no singing, unless the score is nearly as short.
LEAST_IN_TUNE = 0.4  # The share of the voice that must be left when other tunes are taken out. Less may fit by luck.
LEAST_NEAR = 0.55  # The share of a passage's voice that must be near its notes.
SHORTEST_SILENCE = 0.6  # Seconds of notes without a voice. Less may be one whispered syllable.
SILENT, PARTLY_SUNG = 0.2, 0.6  # The shares of a note that have a voice. Consonants alone leave more.
ANOTHER_SONG = "The melody is not the score's."


@dataclass(frozen=True)
class Alignment:
    """A score on the recording's time and at the sung pitch: the very same object if it fitted already."""

    score: Score
    sung: np.ndarray  # For each note.
    matches: bool  # False if the take is another song.
    changes: tuple[str, ...] = ()  # What was moved or left out, as short sentences.
    lead: float | None = None  # Seconds that the pitch runs ahead of the score, if the timing was left alone.
    strays: tuple[Span, ...] = ()  # Where the take is another tune.
    is_retimed: bool = False  # Whether the notes were moved in time.

    @classmethod
    def trusted(cls, score: Score) -> Alignment:
        """A score that is taken as it is."""
        return cls(score, np.ones(len(score), bool), True)

    @property
    def cause(self) -> str:
        """Why the take does not match, as a clause for an error."""
        return self.changes[0].rstrip(".").lower()


def align(score: Score, track: PitchTrack, lead: float = USUAL_LEAD) -> Alignment:
    """Correct a score's start, tempo and key from a take's pitch track, whose hop may be up to 40 ms.

    Notes that have to move are placed `lead` seconds after the singer's changes of pitch.
    """
    melody = Melody.of(track)
    if melody.voiced_seconds < min(LEAST_VOICE, score.duration.sum() / 4):
        return _mismatch(score, "No singing was heard.")
    if plainly_fits(score, melody, sung_key(score, melody)):
        return _checked(score, score, melody, [])
    warp = find_warp(score, melody)
    if strays := other_tunes(score, melody, warp):
        whole, melody = melody, Melody.of(track, without=strays)
        if melody.voiced_seconds < LEAST_IN_TUNE * whole.voiced_seconds:
            return _mismatch(score, ANOTHER_SONG)
        warp = find_warp(score, melody)  # The other tune may have drawn the path away.
    moved, changes = retimed(score, melody, warp, lead)
    if not (same_song(score, melody, warp) or plainly_fits(moved, melody, sung_key(moved, melody))):
        return _mismatch(score, ANOTHER_SONG)
    changes += [f"Stopped following from {start:.1f} to {end:.1f} s, which is another tune." for start, end in strays]
    return replace(_checked(score, moved, melody, changes), strays=tuple(strays))


def align_takes(scores: Sequence[Score], tracks: Sequence[PitchTrack]) -> list[Alignment]:
    """Align one singer's takes, giving those that move the lead of those that do not."""
    alignments = [align(score, track) for score, track in zip(scores, tracks, strict=True)]
    if leads := [alignment.lead for alignment in alignments if alignment.lead is not None]:
        for k, alignment in enumerate(alignments):
            if alignment.matches and alignment.lead is None:
                alignments[k] = align(scores[k], tracks[k], float(np.median(leads)))
    return alignments


def _mismatch(score: Score, reason: str) -> Alignment:
    return Alignment(score, np.zeros(len(score), bool), False, (reason,))


def _checked(written: Score, moved: Score, melody: Melody, changes: list[str]) -> Alignment:
    """The score, once `moved` onto the take's time, in the singer's key and with the notes that were sung."""
    key, sung = sung_key(moved, melody), _sung(moved, melody)
    if not sung.any():
        return _mismatch(written, "None of the notes was heard.")
    is_retimed = moved is not written
    own_lead = None if is_retimed else -lateness(written, melody, key)
    if semitones := round(key):
        direction = "up" if semitones > 0 else "down"
        moved = replace(moved, pitch=np.clip(moved.pitch + semitones, 0, 127))
        changes = [*changes, f"Transposed the score {direction} {count(abs(semitones), 'semitone')}."]
    for first, stop in runs(~sung):
        span = f"{written.onset[first]:.1f} to {written.offset[stop - 1]:.1f} s"
        changes = [*changes, f"Left out {count(stop - first, 'note')} not sung, from {span} in the score."]
    return Alignment(moved, sung, True, tuple(changes), own_lead, is_retimed=is_retimed)


def _sung(score: Score, melody: Melody) -> np.ndarray:
    """False for notes outside the recording, and for passages that are silent or hold something else."""
    voice = melody.voiced(score.onset, score.offset)
    near = voice_near_notes(score.onset, score.offset, score.pitch, melody)
    silent = _lasting(score, voice < SILENT * score.duration)
    off_pitch = _lasting(score, over_passages(score, near - LEAST_NEAR * voice) < -PASSAGE_SLACK)
    missed = silent | off_pitch
    broken_off = around(missed, 1).any(axis=1) & (voice < PARTLY_SUNG * score.duration)
    recorded = (score.duration > 2 * SQUEEZED) & (score.onset + score.duration / 2 < melody.end)
    return recorded & ~missed & ~broken_off


def _lasting(score: Score, notes: np.ndarray) -> np.ndarray:
    """The mask without its runs of notes that are shorter than SHORTEST_SILENCE."""
    lasting = np.zeros(len(score), bool)
    for first, stop in runs(notes):
        lasting[first:stop] = score.duration[first:stop].sum() >= SHORTEST_SILENCE
    return lasting
