"""Learning a singer's habits of pitch, by performing their own songs and comparing that with what they sang."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from mgpvol.score.notes import Score
from mgpvol.singing.motion import Motion
from mgpvol.singing.observations import Observations
from mgpvol.singing.ornaments import LEVELS, SETTLED, Ornaments
from mgpvol.singing.quantile_maps import QuantileMaps
from mgpvol.singing.swings import matched_gains, swings_in
from mgpvol.singing.vibrato_habit import VibratoHabit
from mgpvol.singing.voice import Voice

MOST_REHEARSED = 80_000  # Frames of the takes that are predicted again.
DRAWN_FRAMES, MOST_DRAWN = 120_000, 6  # A round draws this many frames, in up to this many takes of each song.
FEWEST_HELD = 5  # Notes that show a singer's intonation.


def rehearsed(takes: Sequence[Observations], voice_at: Callable[[Score], Voice]) -> tuple[Motion, Ornaments]:
    """From takes of pitch, and the model that was fitted to them."""
    some = takes[:: math.ceil(sum(len(take.values) for take in takes) / MOST_REHEARSED)]
    voices = [voice_at(take.score) for take in some]
    sung = [take.on(voice.frames) for take, voice in zip(some, voices, strict=True)]
    motion = Motion.of(some, [voice.predictive for voice in voices])
    ornaments = Ornaments(vibrato=VibratoHabit.of(takes))
    if len(errors := np.concatenate(list(map(_mistuning, voices, sung, strict=True)))) >= FEWEST_HELD:
        ornaments = replace(ornaments, intonation=np.quantile(errors, LEVELS))
    count = min(math.ceil(DRAWN_FRAMES / sum(map(len, sung))), MOST_DRAWN)

    def beside_takes(ornaments: Ornaments) -> list[np.ndarray]:
        """For each song, what was sung and then some takes with these ornaments, as (1 + count, frames)."""
        rng = np.random.default_rng(0)
        drawn = (voice.moving_as(motion, ornaments).sample(count, rng) for voice in voices)
        return list(map(np.vstack, zip(sung, drawn, strict=True)))

    maps = QuantileMaps.of([voice.melody.places for voice in voices], beside_takes(ornaments))
    ornaments = replace(ornaments, maps=maps)
    swings = map(swings_in, [voice.frames for voice in voices], beside_takes(ornaments), strict=True)
    return motion, replace(ornaments, gains=matched_gains(*map(np.concatenate, zip(*swings, strict=True))))


def _mistuning(voice: Voice, sung: np.ndarray) -> np.ndarray:
    """The cents by which each held note's middle lies above its prediction."""
    notes = voice.melody.notes
    _, errors = notes.medians(sung - voice.phrasing(), notes.middles(SETTLED) & np.isfinite(sung))
    return errors
