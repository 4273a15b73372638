"""Checking a take against its score, and moving the score onto it where they differ."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mgpvol.alignment.agreement import (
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
from mgpvol.alignment.warping import find_warp
from mgpvol.audio.pitch import PitchTrack
from mgpvol.audio.windows import around, runs
from mgpvol.score.notes import Score

LEAST_NEAR = 0.55  # The share of a passage's voice that must be near its notes.
SHORTEST_SILENCE = 0.6  # Seconds of notes without a voice. Less may be one whispered syllable.


@dataclass(frozen=True)
class Alignment:
    """A score on the recording's time and at the sung pitch: the very same object if it fitted already."""

    score: Score
    sung: np.ndarray  # For each note.
    matches: bool  # False if the take is another song.
    changes: tuple[str, ...] = ()  # What was moved or left out, as short sentences.
    lead: float | None = None  # Seconds that the pitch runs ahead of the score, if the timing was left alone.

    @property
    def cause(self) -> str:
        """Why the take does not match, as a clause for an error."""
        return self.changes[0].rstrip(".").lower()


def align(score: Score, track: PitchTrack, lead: float = USUAL_LEAD) -> Alignment:
    """Correct a score's start, tempo and key from a take's pitch track, whose hop may be up to 40 ms.

    Notes that have to move are placed `lead` seconds after the singer's changes of pitch.
    """
    melody = Melody.of(track)
    if melody.voiced_seconds < min(0.2, score.duration.sum() / 4):
        return _mismatch(score, "No singing was heard.")
    key = sung_key(score, melody)
    moved, changes = score, list[str]()
    if not plainly_fits(score, melody, key):
        warp = find_warp(score, melody)
        moved, changes = retimed(score, melody, warp, lead)
        key = sung_key(moved, melody)
        if not (same_song(score, melody, warp) or plainly_fits(moved, melody, key)):
            return _mismatch(score, "The melody is not the score's.")
    sung = _sung(moved, melody)
    if not sung.any():
        return _mismatch(score, "None of the notes was heard.")
    own_lead = -lateness(score, melody, key) if moved is score else None
    if semitones := round(key):
        direction = "up" if semitones > 0 else "down"
        moved = replace(moved, pitch=np.clip(moved.pitch + semitones, 0, 127))
        changes.append(f"Transposed the score {direction} {_count(abs(semitones), 'semitone')}.")
    for first, stop in runs(~sung):
        span = f"{score.onset[first]:.1f} to {score.offset[stop - 1]:.1f} s"
        changes.append(f"Left out {_count(stop - first, 'note')} not sung, from {span} in the score.")
    return Alignment(moved, sung, True, tuple(changes), own_lead)


def align_takes(scores: Sequence[Score], tracks: Sequence[PitchTrack]) -> list[Alignment]:
    """Align one singer's takes, giving those that move the lead of those that do not."""
    first = [align(score, track) for score, track in zip(scores, tracks, strict=True)]
    leads = [alignment.lead for alignment in first if alignment.lead is not None]
    return [
        align(score, track, float(np.median(leads))) if leads and found.matches and found.lead is None else found
        for score, track, found in zip(scores, tracks, first, strict=True)
    ]


def _mismatch(score: Score, reason: str) -> Alignment:
    return Alignment(score, np.zeros(len(score), bool), False, (reason,))


def _sung(score: Score, melody: Melody) -> np.ndarray:
    """False for notes outside the recording, and for passages that are silent or hold something else."""
    seconds = melody.voiced(score.onset, score.offset)
    near, voiced = voice_near_notes(score.onset, score.offset, score.pitch, melody), seconds / score.duration
    missed = _lasting(score, voiced < 0.2, SHORTEST_SILENCE)
    missed |= _lasting(score, over_passages(score, near - LEAST_NEAR * seconds) < -0.05, SHORTEST_SILENCE)
    missed |= around(missed, 1).any(axis=1) & (voiced < 0.6)  # The singer stopped or came in part way through.
    return ~missed & (score.duration > 2 * SQUEEZED) & (score.onset + score.duration / 2 < melody.end)


def _lasting(score: Score, notes: np.ndarray, seconds: float) -> np.ndarray:
    """The mask without its runs of notes that are shorter than `seconds`."""
    lasting = np.zeros(len(score), bool)
    for first, stop in runs(notes):
        lasting[first:stop] = score.duration[first:stop].sum() >= seconds
    return lasting


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
