"""Which of a singer's takes are used: those that sing their score, and are the least damaged."""

from dataclasses import dataclass, replace
from typing import Literal

from mgpvol.alignment.align import Alignment, align_takes
from mgpvol.alignment.hearing import Hearing
from mgpvol.alignment.pairing import Pair
from mgpvol.alignment.reading import Reading
from mgpvol.alignment.summary import Summary
from mgpvol.audio.frames import HOP
from mgpvol.backbone.errors import InputError

OVERHANG = 0.25  # Seconds by which the last note may outlast a closely trimmed recording.

Timing = Literal["written", "moved", "transcribed"]  # Where the times of a take's notes come from.


@dataclass(frozen=True, eq=False)
class Candidate:
    """A take that may yet be left out."""

    pair: Pair
    hearing: Hearing
    alignment: Alignment

    @property
    def timing(self) -> Timing:
        if self.pair.source is None:
            return "transcribed"
        return "moved" if self.alignment.is_retimed else "written"


def usable(candidates: list[Candidate], reading: Reading, summary: Summary) -> list[Candidate]:
    """One singer's takes, aligned, less those that are left out."""
    matching = _matching(_aligned(candidates, reading.align), reading, summary)
    return matching if reading.keep_damaged else _least_damaged(matching, summary)


def _aligned(candidates: list[Candidate], moving: bool) -> list[Candidate]:
    """Even when scores are not to be moved, one that was only guessed has to be the right song."""
    checked = [one for one in candidates if one.pair.source and (moving or one.pair.guessed)]
    alignments = align_takes([one.alignment.score for one in checked], [one.hearing.track for one in checked])
    found = {one: new for one, new in zip(checked, alignments, strict=True) if moving or not new.matches}
    return [replace(one, alignment=found.get(one, one.alignment)) for one in candidates]


def _matching(candidates: list[Candidate], reading: Reading, summary: Summary) -> list[Candidate]:
    """The takes that are their score's song; at least one."""
    for one in candidates:
        if not one.pair.guessed:
            _check_length(one)
    matching = [one for one in candidates if one.alignment.matches]
    if not matching:
        first = candidates[0]
        first.hearing.accept_damage(reading.keep_damaged)  # The likelier cause, if there is any.
        raise InputError(
            f"{first.pair.recording}: {first.alignment.cause}, and no other take matches its score; "
            "check the files' names"
        )
    for one in candidates:
        if not one.alignment.matches:
            damage = f" The recording has {one.hearing.faults}." if one.hearing.damage else ""
            one.hearing.warn(f"Left out. {one.alignment.changes[0]}{damage}")
            summary.leave_out(one.pair.recording, "It does not match its score")
    return matching


def _check_length(candidate: Candidate) -> None:
    """Refuse a score that outlasts its recording, as one in the wrong unit of time does."""
    score, seconds = candidate.alignment.score, len(candidate.hearing.level) * HOP
    beyond = score.offset > seconds + OVERHANG
    wholly_beyond = beyond & (score.onset > seconds - OVERHANG)
    if (wholly_beyond & candidate.alignment.sung).any() or beyond.mean() > 0.5:
        raise InputError(
            f"{candidate.pair.recording}: the notes run to {score.offset[-1]:.1f} s, beyond the audio, which ends at "
            f"{seconds:.1f} s; check that the score is this recording's, and in seconds"
        )


def _least_damaged(candidates: list[Candidate], summary: Summary) -> list[Candidate]:
    """The undamaged takes if any was long enough to be found clean, or else those without backing, or else all."""
    if any(one.hearing.damage == set() for one in candidates):
        kept = [one for one in candidates if not one.hearing.damage]
    elif any(one.hearing.damage and not one.hearing.has_backing for one in candidates):
        kept = [one for one in candidates if not one.hearing.has_backing]
    else:
        return candidates
    for one in candidates:
        if one not in kept:
            one.hearing.warn(f"Left out. The recording has {one.hearing.faults}.")
            summary.leave_out(one.pair.recording, f"It has {one.hearing.faults} (--keep-damaged uses it)")
    return kept
