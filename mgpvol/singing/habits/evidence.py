"""What one take's notes say about each figure of a singer's profile."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from mgpvol.alignment.takes import Take
from mgpvol.alignment.transcription import transcribe
from mgpvol.audio.frames import HOP
from mgpvol.audio.manner import bridged
from mgpvol.audio.note_pitch import pitch_measures, sung_pitches, vibrato_measures
from mgpvol.audio.note_volume import LONG_NOTE, volume_measures
from mgpvol.audio.pitch import hop_of, pitch_on_frames
from mgpvol.audio.sung_notes import SungNotes
from mgpvol.backbone.errors import InputError
from mgpvol.singing.targets.base import Target
from mgpvol.singing.targets.volume import Volume

Evidence = dict[str, np.ndarray]  # For each figure, a value or a row from each note, and NaN where it has none.

TYPICAL_FRAMES, TYPICAL_EDGE = 60, 15  # A typical note's length, and that of each end, which is not stretched.
TYPICAL_SMOOTHING = 5  # Frames, in the middle alone: vibrato of any phase would only blur the mean.
HELD_NOTE, VIBRATO_NOTE = 0.12, 0.6  # The seconds of voice that a note needs to have a pitch, and room for vibrato.
WIDEST_RANGE = 14  # Semitones from a take's middle. A note beyond is the tracker's slip.


def has_fine_pitch(take: Take) -> bool:
    """Whether the take was tracked every 10 ms. Alignment alone makes do with less, which blurs glides and vibrato."""
    return bool(np.isclose(hop_of(take.track), HOP))


def evidence_in(take: Take, others: Sequence[Target]) -> Evidence:
    """From the notes that are heard in the take, and not from its score, so that having one changes no figure.

    Only the figures that compare the singing with the score need it. `others` are targets beyond volume and pitch.
    """
    pitch = pitch_on_frames(take.track, len(take.level))
    try:
        notes = SungNotes.of(take.score if take.timing == "transcribed" else transcribe(take.track, take.level), pitch)
    except InputError:  # A whispered take can be fitted to its score, but has no notes to be heard.
        return {}
    sung = sung_pitches(notes, pitch)
    evidence = volume_evidence(notes, take.level, sung)
    for target in others:
        evidence |= target_evidence(target, notes, _modelled(target, take, notes), sung)
    if has_fine_pitch(take):
        evidence |= _pitch_evidence(notes, pitch) | _score_evidence(take, pitch)
    return evidence


def volume_evidence(notes: SungNotes, level: np.ndarray, sung: np.ndarray) -> Evidence:
    """From the volume in dB every 10 ms, and the pitch at which each note was `sung`."""
    measures = volume_measures(notes, level)
    return {
        "volume_per_octave": _against_pitch(notes, measures["level"], sung),
        "dynamic_range": measures["level"][notes.seconds >= HELD_NOTE],
        "swell": measures["swell"],
        "dip": measures["dip"],
        "attack": 1000 * measures["attack"][notes.after_rest],
        "release": 1000 * measures["release"][notes.before_rest],
        "typical_volume": _long_notes(notes, level, notes.median(level)),
    }


def target_evidence(target: Target, notes: SungNotes, contour: np.ndarray, sung: np.ndarray) -> Evidence:
    """From another target's values every 10 ms. One that counts from the song's median has no level of its own."""
    values = notes.median(contour)
    slope = {f"{target.name}_per_octave": _against_pitch(notes, values, sung)}
    return slope if isinstance(target, Volume) else {f"{target.name}_median": values} | slope


def _modelled(target: Target, take: Take, notes: SungNotes) -> np.ndarray:
    contour = np.full(len(take.level), np.nan)
    if len(notes.voiced):
        contour[notes.voiced.number] = target.values(take.contours[target.name], notes.score, notes.voiced)
    return contour


def _pitch_evidence(notes: SungNotes, pitch: np.ndarray) -> Evidence:
    measures, vibrato = pitch_measures(notes, pitch), vibrato_measures(notes, pitch)
    is_long, sung = notes.seconds >= VIBRATO_NOTE, measures["sung_pitch"]
    return {
        "mistuning": _mistuning(sung[notes.seconds >= HELD_NOTE]),
        "scoop": measures["scoop"],
        "glide_time": 1000 * measures["glide_time"],
        "overshoot": measures["overshoot"],
        "vibrato_share": 100.0 * ~np.isnan(vibrato["vibrato_rate"][is_long]),
        "vibrato_rate": vibrato["vibrato_rate"],
        "vibrato_extent": vibrato["vibrato_extent"],
        "vibrato_delay": 1000 * vibrato["vibrato_delay"][is_long],
        "typical_pitch": 100 * _long_notes(notes, bridged(pitch, ~np.isnan(pitch)), sung),
    }


def _score_evidence(take: Take, pitch: np.ndarray) -> Evidence:
    """A score that had to be moved was given its lead, which then says nothing of the singer."""
    if take.timing == "transcribed":
        return {}
    notes = SungNotes.of(take.score, pitch)
    notes = replace(notes, voiced=notes.voiced.only(np.isin(notes.voiced.note, take.frames.note)))
    measures = pitch_measures(notes, pitch)
    lead = {"lead": 1000 * measures["lead"]} if take.timing == "written" else {}
    return {"intonation": 100 * (measures["sung_pitch"] - take.score.pitch)} | lead


def _against_pitch(notes: SungNotes, values: np.ndarray, sung: np.ndarray) -> np.ndarray:
    """Rows of octaves and values, each from the take's mean, as takes differ in key and gain."""
    rows = np.c_[sung / 12, values][(notes.seconds >= HELD_NOTE) & ~np.isnan(sung + values)]
    if not len(rows):
        return rows
    rows = rows[abs(rows[:, 0] - np.quantile(rows[:, 0], 0.5, method="lower")) <= WIDEST_RANGE / 12]
    return rows - rows.mean(axis=0)


def _mistuning(sung: np.ndarray) -> np.ndarray:
    """Each note's distance in cents from the equal-tempered scale that fits the take best."""
    turns = np.exp(2j * np.pi * sung)  # A semitone is once around the circle.
    return 100 * abs(np.angle(turns * np.nansum(turns).conj())) / (2 * np.pi)


def _long_notes(notes: SungNotes, contour: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Each long note's contour less the value that it holds, with its middle stretched to make TYPICAL_FRAMES."""
    long = np.flatnonzero(notes.seconds >= LONG_NOTE)
    starts = np.searchsorted(notes.voiced.note, long)
    first, last = notes.voiced.number[starts], notes.voiced.number[starts + notes.counts[long] - 1]
    places = np.arange(TYPICAL_FRAMES)
    through_middle = np.clip((places - TYPICAL_EDGE) / (TYPICAL_FRAMES - 2 * TYPICAL_EDGE - 1), 0, 1)
    frames = first[:, None] + places + np.outer(last - first + 1 - TYPICAL_FRAMES, through_middle)
    rows = contour[np.rint(frames).astype(int)] - held[long, None]
    smoothness = np.clip(np.minimum(places, places[::-1]) / TYPICAL_EDGE, 0, 1) ** 2
    return rows + smoothness * (gaussian_filter1d(rows, TYPICAL_SMOOTHING, axis=1) - rows)
