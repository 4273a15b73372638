"""A synthetic singer for whom every value in the note table is planted, and so is known."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
import soundfile

from mgpvol.backbone.pitch import to_hertz
from mgpvol.backbone.tables import write_table
from mgpvol.backbone.voice import sing

RATE = 16000
COSINE_RISE = 2 * np.arcsin(0.8) / np.pi  # The share of half a cosine that lies between 10% and 90% of its height.
OVERSHOOT_SECONDS, GROWTH_SECONDS, REST_SECONDS = 0.1, 0.2, 0.6


def smooth_step(times, centre, rise_time):
    """From 0 to 1, passing a half at `centre`, and taking `rise_time` from 10% to 90%."""
    return 0.5 + 0.5 * np.sin(np.pi * np.clip((times - centre) * COSINE_RISE / rise_time, -0.5, 0.5))


@dataclass(frozen=True)
class KnownSinger:
    """Each note draws its values evenly from these ranges, in the note table's units."""

    middle: int = 62
    per_octave: float = 0.0
    level: tuple = (-4, 4)
    intonation: tuple = (-30, 30)
    lead: tuple = (-0.02, 0.06)
    attack: tuple = (0.03, 0.12)
    release: tuple = (0.04, 0.2)
    scoop: tuple = (0, 80)
    glide_time: tuple = (0.04, 0.12)
    overshoot: tuple = (0, 50)
    vibrato_rate: tuple = (4.5, 7)
    vibrato_extent: tuple = (25, 100)
    vibrato_delay: tuple = (0.35, 0.6)

    def plan(self, rng, phrases):
        """The true table, for phrases of four notes and a long one with vibrato."""
        count = 5 * phrases
        place = np.arange(count) % 5
        duration = np.where(place == 4, 1.6, rng.choice([0.4, 0.5, 0.6], count))
        onset = np.cumsum(duration) - duration + REST_SECONDS * (np.arange(count) // 5 + 1)
        tune = np.concatenate([rng.permutation([-5, -3, 0, 2, 4, 7])[:5] for _ in range(phrases)])
        drawn = {name: rng.uniform(*span, count) for name, span in vars(self).items() if isinstance(span, tuple)}
        notes = pd.DataFrame({"onset": onset, "duration": duration, "written_pitch": self.middle + tune, **drawn})
        notes["sung_pitch"] = notes.written_pitch + notes.intonation / 100
        notes["level"] += self.per_octave * tune / 12
        notes.loc[place == 0, ["glide_time", "overshoot"]] = np.nan
        notes.loc[place > 0, ["attack", "scoop"]] = np.nan
        notes.loc[place < 4, ["release", "vibrato_rate", "vibrato_extent", "vibrato_delay"]] = np.nan
        return notes

    def record(self, path, rng, phrases=3, score=True):
        """Write a take and, if asked, its score. Return its true table."""
        notes = self.plan(rng, phrases)
        times = np.arange(round((notes.onset.iloc[-1] + 2.2) * RATE)) / RATE
        pitch, amplitude = np.full(len(times), float(self.middle)), np.zeros(len(times))
        for first in range(0, len(notes), 5):
            phrase = list(notes.iloc[first : first + 5].itertuples())
            since = times > phrase[0].onset - REST_SECONDS / 2
            pitch[since], amplitude[since] = _pitch(phrase, times[since]), _amplitude(phrase, times[since])
        samples = 0.04 * amplitude * sing(to_hertz(pitch), RATE, rng) + 1e-5 * rng.normal(size=len(times))
        path.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(path, samples, RATE)
        if score:
            columns = {"onset": notes.onset, "duration": notes.duration, "pitch": notes.written_pitch}
            write_table(path.with_suffix(".csv"), columns)
        return notes


def _pitch(phrase, times):
    opening, closing = phrase[0], phrase[-1]
    pitch = opening.sung_pitch - opening.scoop / 100 * (
        1 - smooth_step(times, opening.onset - opening.lead + 0.09, 0.04)
    )
    for before, note in pairwise(phrase):
        step, centre = note.sung_pitch - before.sung_pitch, note.onset - note.lead
        beyond = np.clip((times - centre - note.glide_time / COSINE_RISE / 2) / OVERSHOOT_SECONDS, 0, 1)
        pitch += step * smooth_step(times, centre, note.glide_time)
        pitch += np.sign(step) * note.overshoot / 100 * np.sin(np.pi * beyond) ** 2
    growth = np.clip((times - closing.onset - closing.vibrato_delay) / GROWTH_SECONDS + 0.5, 0, 1)
    return pitch + growth * closing.vibrato_extent / 100 * np.sin(2 * np.pi * closing.vibrato_rate * times)


def _amplitude(phrase, times):
    opening, closing = phrase[0], phrase[-1]
    level = np.full(len(times), opening.level)
    for before, note in pairwise(phrase):
        level += (note.level - before.level) * smooth_step(times, note.onset - note.lead, 0.04)
    entry = opening.onset - opening.lead + opening.attack / COSINE_RISE / 2
    leaving = closing.onset + closing.duration - closing.release / COSINE_RISE / 2
    gate = smooth_step(times, entry, opening.attack) * (1 - smooth_step(times, leaving, closing.release))
    return gate * 10 ** (level / 20)


def errors(found, truth):
    """Measured less true, for each true note and the measured one that overlaps it most. Levels are from the mean."""
    ends = np.minimum.outer((truth.onset + truth.duration).to_numpy(), (found.onset + found.duration).to_numpy())
    overlaps = ends - np.maximum.outer(truth.onset.to_numpy(), found.onset.to_numpy())
    difference = found.iloc[overlaps.argmax(axis=1)].reset_index(drop=True)[truth.columns] - truth
    difference["level"] -= difference.level.mean()
    return difference
