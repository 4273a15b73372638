"""What has been done to a recording, so that its volume is no longer the singer's.

`benchmarks/damage.py` measures how often each kind is found, and how often a clean singer is accused.
"""

from collections import Counter
from enum import Enum

import numpy as np

from mgpvol.audio.frames import HOP
from mgpvol.audio.passage import STEP, Passage, framed
from mgpvol.audio.volume import RATE

PASSAGE_SECONDS = 15.0  # Judged at once. It bounds the memory, and finds backing that comes in part way.
SPOILT_SHARE = 1 / 3  # Of the passages. One odd passage does not condemn a long take.
LEAST_SINGING = 3.0  # Seconds. Less may be one note, which can be even and endless by itself.
LEAST_RANGE = 2.0  # Semitones. The same goes for a long take of one pitch.
LEAST_HEARD = 1.0  # Seconds of singing that loud backing leaves to the tracker.
STEP_SECONDS = STEP / RATE

# Limits on a Passage's measurements. Each lies between what clean singers and damaged ones give in the training data.
LEAST_SPREAD_DB = 2.4  # Clean singers have 3 dB or more, and about 2 dB after compression of 4:1.
LEAST_FALL_DB = 27.0  # Dry recordings fall by 33 dB or more, and those in a hall by about 20.
SOME_BASS_DB = -28.0  # A room adds nothing below the voice, where most backing has more than this.
LOUD_BASS_DB = -21.0  # The noisiest clean take has −27.
ROUGHEST_VOICE_DB = -23.0  # The most that a clean singer has between the harmonics.
MARGIN_DB, MARGIN_WITHOUT_BASS_DB = 1.0, 2.5  # Above that. Bass is evidence of its own, which rough voices lack.
LOUDEST_ECHO_DB = -16.0  # Between the harmonics, even in a hall.
LOUD_PAUSES_DB = -21.0  # Backing at −12 dB keeps the pauses above this, as do singers who hardly pause.
TONAL_DB = 3.2  # The peaks of hiss reach 2.2 dB, and those of music 4 or more.
STEADY_DB = 2.0  # Hum changes by about 0 dB, and music by 6 or more.


class Damage(Enum):
    """A kind of damage. Its value completes the sentence "The recording has ..."."""

    BACKING = "backing"
    NOISE = "loud noise"
    COMPRESSION = "heavy compression"
    GATING = "a noise gate"
    REVERBERATION = "reverberation"


def spectral_damage(samples: np.ndarray, pitch: np.ndarray) -> set[Damage] | None:
    """The damage, gating aside, to mono samples at 16 kHz; None if there is too little singing to tell.

    `pitch` is the MIDI pitch every 10 ms, NaN outside the singing.
    """
    frames = framed(samples)
    pitch = pitch[(np.arange(len(frames)) * STEP_SECONDS / HOP).astype(int)]
    count = max(round(len(samples) / RATE / PASSAGE_SECONDS), 1)
    passages = map(Passage, np.array_split(frames, count), np.array_split(pitch, count), strict=True)
    verdicts = [verdict for verdict in map(_verdict, passages) if verdict is not None]
    votes = Counter(damage for verdict in verdicts for damage in verdict)
    return {damage for damage in votes if votes[damage] > SPOILT_SHARE * len(verdicts)} if verdicts else None


def _verdict(passage: Passage) -> set[Damage] | None:
    sung = passage.pitch[~np.isnan(passage.pitch)]
    if len(passage.pitch) * STEP_SECONDS < LEAST_SINGING or len(sung) * STEP_SECONDS < LEAST_HEARD:
        return None
    if passage.bass > LOUD_BASS_DB and _pauses_hold_music(passage):
        return {Damage.BACKING}
    if len(sung) * STEP_SECONDS < LEAST_SINGING or np.ptp(np.percentile(sung, [10, 90])) < LEAST_RANGE:
        return None
    found = {Damage.COMPRESSION} if passage.spread < LEAST_SPREAD_DB else set()
    if background := _background(passage):  # It hides how fast the voice falls.
        found.add(background)
    elif passage.fastest_fall < LEAST_FALL_DB:
        found.add(Damage.REVERBERATION)
    return found


def _background(passage: Passage) -> Damage | None:
    """What sounds loudly behind the voice, other than its own echo."""
    has_bass, over_an_echo = passage.bass > SOME_BASS_DB, passage.between_harmonics > LOUDEST_ECHO_DB
    if passage.between_harmonics < ROUGHEST_VOICE_DB + (MARGIN_DB if has_bass else MARGIN_WITHOUT_BASS_DB):
        return None
    if passage.pauses < LOUD_PAUSES_DB:  # Backing can have pauses too, but then the rest has to be plain.
        return Damage.BACKING if has_bass and over_an_echo else None
    if not _pauses_hold_music(passage):
        return Damage.NOISE
    return Damage.BACKING if has_bass or over_an_echo or passage.fastest_fall > LEAST_FALL_DB else None


def _pauses_hold_music(passage: Passage) -> bool:
    """Music has peaks in its spectrum, unlike hiss, and they change, unlike hum's."""
    return passage.peaks_in_pauses > TONAL_DB and passage.change_in_pauses > STEADY_DB
