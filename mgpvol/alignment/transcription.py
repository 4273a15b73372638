"""Notes from a recording alone: a note starts where the voice enters, changes pitch, or swells after a consonant."""

import numpy as np

from mgpvol.alignment.viterbi import cheapest_states
from mgpvol.audio.frames import HOP
from mgpvol.audio.pitch import PitchTrack, sung_pitch
from mgpvol.audio.vibrato_centre import vibrato_centre
from mgpvol.audio.windows import around, windows
from mgpvol.backbone.decibels import amplitude
from mgpvol.backbone.errors import InputError
from mgpvol.score.notes import Score

# Lengths are in frames of 10 ms.
SHORTEST_NOTE = 9  # Cues closer than this belong to one onset.
FEWEST_VOICED = 4  # Fewer frames of voice are the tracker's slip, as is a gap this short.
LONGEST_CONSONANT = 15  # A longer gap in the voice is a rest.
PITCH_LEAD = 3  # Singers move to a pitch before its note begins.
ATTACK = 4  # On either side of an attack, volume must differ by ATTACK_DB,
ATTACK_DB = 4.0  # or by more during a vibrato, which sways the volume too.
VIBRATO_ATTACK_DB = 8.0
VOWEL = 6  # After an attack, most of these frames must have a pitch.
CHANGE_COST = 6.0  # In frames that are wholly off pitch.
WHOLLY_OFF = 1.0  # Semitones. Further costs no more, so a slip by an octave starts no note.
PITCH_STEP = 0.25  # Semitones between the levels that a note may hold, as singers are not in equal temperament.
BACKGROUND_DB = 35  # This far below the loud singing, a pitch is hum or an echo.


def transcribe(track: PitchTrack, volume_db: np.ndarray) -> Score:
    """The notes of a solo recording, from its pitch and its volume every 10 ms. Pitches are not rounded."""
    pitch = np.interp(np.arange(len(volume_db)) * HOP, track.times, sung_pitch(track))
    notes = _notes(pitch, volume_db)
    if not notes:
        raise InputError("no singing was heard; use a recording of one voice without accompaniment")
    start, end, pitches = np.array(notes).T
    joined = start[1:] - end[:-1] <= LONGEST_CONSONANT  # In a score, a consonant takes the end of the note before.
    end[:-1][joined] = start[1:][joined]
    return Score(start * HOP, (end - start) * HOP, np.clip(pitches, 0, 127))


def _notes(pitch: np.ndarray, volume_db: np.ndarray) -> list[tuple[int, int, float]]:
    """Each note's first frame, the frame after its voice ends, and its pitch."""
    voiced = ~np.isnan(pitch)
    if not voiced.any():
        return []
    voiced &= volume_db > np.percentile(volume_db[voiced], 90) - BACKGROUND_DB
    centre = vibrato_centre(pitch)
    in_vibrato = ~np.isnan(centre)
    pitch = np.where(in_vibrato, centre, pitch)
    attacks = _attacks(volume_db, voiced, np.where(in_vibrato, VIBRATO_ATTACK_DB, ATTACK_DB))
    onsets, notes = _onsets(pitch, voiced, attacks), []
    for start, following in zip(onsets, [*onsets[1:], len(pitch)], strict=True):
        frames = start + np.flatnonzero(voiced[start:following])
        rests = np.flatnonzero(np.diff(frames) > LONGEST_CONSONANT) + 1
        frames = max(np.split(frames, rests), key=len)
        if len(frames) >= FEWEST_VOICED:
            notes.append((start, frames[-1] + 1, np.median(pitch[frames])))
    return notes


def _onsets(pitch: np.ndarray, voiced: np.ndarray, attacks: np.ndarray) -> list[int]:
    """Attacks are the best timed, so they go first, and other cues count only where there is room for a note."""
    frames = np.flatnonzero(voiced)
    entries = frames[np.diff(frames, prepend=-np.inf) > FEWEST_VOICED]
    changes = frames[_pitch_changes(pitch[frames])] + PITCH_LEAD
    is_onset = np.zeros(len(pitch) + PITCH_LEAD + 1, bool)
    for frame in np.r_[attacks, entries, changes].tolist():
        too_near = slice(max(frame - SHORTEST_NOTE + 1, 0), frame + SHORTEST_NOTE)
        if not is_onset[too_near].any():
            is_onset[frame] = True
    return np.flatnonzero(is_onset).tolist()


def _attacks(volume_db: np.ndarray, voiced: np.ndarray, least_db: np.ndarray) -> np.ndarray:
    """Frames where the volume climbs fastest on its way into a voiced sound, steepest first."""
    rise = windows(volume_db, 0, ATTACK).max(axis=1) - windows(volume_db, -ATTACK, 0).min(axis=1)
    linear = around(amplitude(volume_db), 1)  # In dB the climb is steepest while still inside the consonant.
    slope = linear[:, -1] - linear[:, 0]
    steepest = (slope > 0) & (slope == around(slope, ATTACK).max(axis=1))
    into_vowel = windows(voiced, 1, VOWEL).mean(axis=1) > 0.5
    found = np.flatnonzero(steepest & (rise > least_db) & into_vowel)
    return found[np.argsort(-slope[found])] + 1


def _pitch_changes(pitch: np.ndarray) -> np.ndarray:
    """Where the step function that best fits the pitch changes."""
    levels = np.arange(pitch.min(), pitch.max() + PITCH_STEP, PITCH_STEP, dtype=np.float32)
    misses = abs(pitch.astype(np.float32)[:, None] - levels)
    costs = np.minimum(misses / WHOLLY_OFF, 1) ** 2
    return np.flatnonzero(np.diff(cheapest_states(costs, CHANGE_COST))) + 1
