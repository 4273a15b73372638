"""Notes from a recording alone: a note starts where the voice enters, changes pitch, or swells after a consonant."""

from itertools import pairwise

import numpy as np

from mgpvol.audio.frames import HOP
from mgpvol.audio.pitch import PitchTrack, sung_pitch
from mgpvol.audio.windows import around, windows
from mgpvol.backbone.errors import InputError
from mgpvol.score.notes import Score

# Lengths are in frames.
SHORTEST_NOTE = 9
FEWEST_VOICED = 4
LONGEST_CONSONANT = 15  # A longer gap in the voice is a rest.
PITCH_LEAD = 3  # Singers move to a pitch before its note begins.
ATTACK = 4  # On either side of an attack, loudness must differ by ATTACK_DB.
ATTACK_DB = 4.0
CHANGE_COST = 6.0  # In frames that are wholly off pitch. Vibrato never earns this back.
WHOLLY_OFF = 1.0  # Semitones.
BACKGROUND_DB = 35  # This far below the singing, a pitch is hum or an echo.


def transcribe(track: PitchTrack, loudness_db: np.ndarray) -> Score:
    """The notes of a solo recording, from its pitch and its loudness every 10 ms. Pitches are not rounded."""
    pitch = np.interp(np.arange(len(loudness_db)) * HOP, track.times, sung_pitch(track))
    if (voiced := ~np.isnan(pitch)).any():
        voiced &= loudness_db > np.percentile(loudness_db[voiced], 90) - BACKGROUND_DB
    notes = []
    onsets = _onsets(pitch, voiced, loudness_db) if voiced.any() else []
    for start, following in zip(onsets, [*onsets[1:], len(pitch)], strict=False):
        frames = start + np.flatnonzero(voiced[start:following])
        frames = max(np.split(frames, np.flatnonzero(np.diff(frames) > LONGEST_CONSONANT) + 1), key=len)
        if len(frames) >= FEWEST_VOICED:
            notes.append([start, frames[-1] + 1, np.median(pitch[frames])])
    if not notes:
        raise InputError("no singing was heard; use a recording of one voice without accompaniment")
    start, end, pitches = np.array(notes).T
    joined = start[1:] - end[:-1] <= LONGEST_CONSONANT  # In a score, a consonant takes the end of the note before.
    end[:-1][joined] = start[1:][joined]
    return Score(start * HOP, (end - start) * HOP, np.clip(pitches, 0, 127))


def _onsets(pitch: np.ndarray, voiced: np.ndarray, loudness_db: np.ndarray) -> list[int]:
    """Attacks are the best timed, so they go first, and other cues count only where there is room for a note."""
    frames = np.flatnonzero(voiced)
    entries = frames[np.diff(frames, prepend=-np.inf) > FEWEST_VOICED]
    changes = frames[_pitch_changes(pitch[frames])] + PITCH_LEAD
    taken, onsets = np.zeros(len(pitch) + PITCH_LEAD + 1, bool), []
    for cues in (_attacks(loudness_db, voiced), entries, changes):
        for frame in cues.tolist():
            if not taken[max(frame - SHORTEST_NOTE + 1, 0) : frame + SHORTEST_NOTE].any():
                taken[frame] = True
                onsets.append(frame)
    return sorted(onsets)


def _attacks(loudness_db: np.ndarray, voiced: np.ndarray) -> np.ndarray:
    """Frames where the loudness climbs fastest on its way into a voiced sound, steepest first."""
    rise = windows(loudness_db, 0, ATTACK).max(axis=1) - windows(loudness_db, -ATTACK, 0).min(axis=1)
    amplitude = around(10 ** (loudness_db / 20), 1)  # In dB the climb is steepest while still inside the consonant.
    slope = amplitude[:, -1] - amplitude[:, 0]
    steepest = (slope > 0) & (slope == around(slope, ATTACK).max(axis=1))
    found = np.flatnonzero(steepest & (rise > ATTACK_DB) & (windows(voiced, 1, 6).mean(axis=1) > 0.5))
    return found[np.argsort(-slope[found])] + 1


def _pitch_changes(pitch: np.ndarray) -> np.ndarray:
    """Where the best step function changes, by Viterbi over quarters of a semitone."""
    levels = np.arange(pitch.min(), pitch.max() + 0.25, 0.25, dtype=np.float32)
    costs = np.minimum(abs(pitch.astype(np.float32)[:, None] - levels) / WHOLLY_OFF, 1) ** 2
    # Each row becomes the cost of ending on each level, above the cheapest.
    for before, row in pairwise(costs):
        before -= before.min()
        row += np.minimum(before, CHANGE_COST)
    changes, level = [], costs[-1].argmin()
    for frame in range(len(pitch) - 1, 0, -1):
        if costs[frame - 1, level] > CHANGE_COST:
            changes.append(frame)
            level = costs[frame - 1].argmin()
    return np.array(changes[::-1], int)
