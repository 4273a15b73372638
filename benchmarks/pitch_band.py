"""Random music played by FluidSynth: backing tracks, and solo instruments whose notes are known."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import mido
import numpy as np

from mgpvol.backbone.audio import read_audio
from spice.units import RATE

DRUMS = 9
SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
# General MIDI programs, counted from 0. A soloist also has a lowest and a highest note.
CHORDAL = [0, 0, 0, 1, 2, 4, 4, 5, 16, 17, 21, 24, 24, 25, 25, 26, 27, 28, 29, 30, 46]
SUSTAINED = [48, 48, 49, 49, 50, 51, 52, 61, 62, 88, 89, 90, 95, 18, 19]
MELODIC = [0, 4, 8, 9, 10, 11, 12, 22, 24, 25, 27, 29, 40, 48, 56, 65, 68, 71, 73, 75, 79, 80, 105, 107]
SOLOISTS = {
    "violin": (40, 55, 95), "viola": (41, 48, 84), "cello": (42, 36, 76), "double bass": (43, 28, 60),
    "trumpet": (56, 54, 84), "trombone": (57, 40, 72), "tuba": (58, 28, 58), "horn": (60, 38, 77),
    "soprano sax": (64, 56, 86), "alto sax": (65, 49, 80), "tenor sax": (66, 44, 75), "baritone sax": (67, 37, 68),
    "oboe": (68, 58, 90), "bassoon": (70, 34, 72), "clarinet": (71, 50, 90), "flute": (73, 60, 95),
    "recorder": (74, 65, 95), "guitar": (24, 40, 80), "bass guitar": (33, 28, 60), "piano": (0, 33, 92),
    "piccolo": (72, 74, 107),
}  # fmt: skip


class Note(NamedTuple):
    channel: int
    start: float
    length: float
    pitch: int
    velocity: int


def render(notes: list[Note], programs: dict[int, int], font: Path, seconds: float, echo: bool) -> np.ndarray:
    events = [(0.0, mido.Message("program_change", channel=c, program=int(p))) for c, p in programs.items()]
    for channel, start, length, pitch, velocity in notes:
        events.append((start, mido.Message("note_on", channel=channel, note=int(pitch), velocity=int(velocity))))
        events.append((start + length, mido.Message("note_off", channel=channel, note=int(pitch))))
    events.sort(key=lambda event: event[0])
    ticks = np.diff(np.rint([960 * time for time, _ in events]), prepend=0)  # At the default tempo.
    track = mido.MidiTrack(message.copy(time=int(tick)) for (_, message), tick in zip(events, ticks, strict=True))
    with tempfile.TemporaryDirectory() as folder:
        score, sound = Path(folder, "score.mid"), Path(folder, "sound.wav")
        mido.MidiFile(tracks=[track]).save(score)
        options = ["-niq", "-C0", f"-R{echo:d}", "-r", "22050", "-O", "float", "-o", "synth.dynamic-sample-loading=1"]
        subprocess.run(["fluidsynth", *options, "-F", sound, font, score], check=True, capture_output=True)
        audio = read_audio(sound, RATE)[: int(seconds * RATE)]
    return audio / np.abs(audio).max() * 0.9


def backing(font: Path, seconds: float, rng: np.random.Generator) -> np.ndarray:
    """A pop arrangement with no singer: some of bass, drums, chords, arpeggio, pad and a counter-melody."""
    beat, key = 60 / rng.uniform(60, 140), rng.integers(-5, 7)
    programs = {0: rng.integers(32, 40), 1: rng.choice(CHORDAL), 2: rng.choice(CHORDAL)}
    programs |= {3: rng.choice(SUSTAINED), 4: rng.choice(MELODIC), DRUMS: rng.choice([0, 8, 16, 24, 32])}
    playing = {c for c, chance in zip(programs, [0.8, 0.7, 0.6, 0.6, 0.5, 0.7], strict=True) if rng.random() < chance}
    playing |= {rng.integers(1, 3)}
    loudness = dict(zip(programs, rng.uniform([70, 50, 50, 40, 50, 60], [115, 100, 100, 90, 100, 115]), strict=True))
    notes = [
        Note(channel, (4 * bar + start) * beat + rng.uniform(0, 0.02), length * beat * 0.97, pitch, velocity)
        for bar in range(int(seconds / beat / 4) + 1)
        for channel, start, length, pitch in _bar(key, rng)
        if channel in playing and (velocity := int(np.clip(rng.normal(loudness[channel], 7), 20, 127)))
    ]
    return render(notes, programs, font, seconds, echo=True)


def _bar(key: int, rng: np.random.Generator) -> Iterator[tuple[int, float, float, int]]:
    """Channel, start and length in beats, and pitch."""
    root = rng.choice([0, 0, 1, 2, 3, 4, 5])

    def degree(step: int) -> int:
        return key + 12 * ((root + step) // 7) + SCALE[(root + step) % 7]

    def rhythm(density: float) -> Iterator[tuple[float, float]]:
        starts = [0, *(half / 2 for half in range(1, 8) if rng.random() < density)]
        return zip(starts, np.diff([*starts, 4]), strict=True)

    for start, length in rhythm(0.3):
        yield 0, start, length, 28 + (degree(rng.choice([0, 0, 0, 4])) + 8) % 12 + 12 * (rng.random() < 0.3)
    for start, length in rhythm(0.35):
        yield from ((1, start, length, 48 + degree(step)) for step in (0, 4, 7, 9) if rng.random() < 0.9)
    for start, length in rhythm(0.9):
        yield 2, start, length * rng.integers(1, 4), 48 + degree(rng.choice([0, 2, 4, 7, 9, 11]))
    yield from ((3, 0, 4, 48 + degree(step)) for step in rng.choice([0, 2, 4, 7, 9, 11, 14], 3, replace=False))
    for start, length in rhythm(0.5):
        yield 4, start, length, 60 + degree(rng.integers(-3, 8))
    for half in range(8):
        yield DRUMS, half / 2, 0.25, rng.choice([42, 42, 42, 42, 46, 51, 54, 70])
        if half % 2 == 0 or rng.random() < 0.2:
            yield DRUMS, half / 2, 0.25, rng.choice([38, 40, 37] if half % 4 == 2 else [36, 36, 36, 35, 45, 49])


def solo(
    instrument: str, font: Path, seconds: float, times: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A melody, with its written pitch and its voicing at `times`. Both are NaN while a note starts or dies away."""
    program, lowest, highest = SOLOISTS[instrument]
    notes, start, note = [], 0.1, rng.integers(lowest, highest)
    pitch, voicing = np.full(len(times), np.nan), np.where(times < 0.09, 0.0, np.nan)
    while start < seconds:
        note = lowest + abs(highest - lowest - abs(highest - note - rng.choice([-12, -7, -4, -2, -1, 1, 2, 3, 5, 12])))
        length, rest = np.exp(rng.uniform(np.log(0.15), np.log(1.2))), rng.choice([0, 0, 0, 0.05, 0.2, 0.8])
        notes.append(Note(0, start, length - 0.01, note, rng.integers(60, 120)))
        sounding = (times > start + 0.05) & (times < start + length)
        pitch[sounding], voicing[sounding] = note, 1
        voicing[(times > start + length + 0.4) & (times < start + length + rest)] = 0
        start += length + rest
    return render(notes, {0: program}, font, seconds, echo=False), pitch, voicing
