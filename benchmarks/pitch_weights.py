"""Rebuild the shipped pitch model from synthetic and openly licensed audio. See spice/weights/README.md."""

import argparse
import logging
import shutil
import subprocess
import time
from copy import deepcopy
from pathlib import Path

import numpy as np
import soundfile
from pitch_band import SOLOISTS, backing, solo

from mgpvol.backbone.audio import audio_files
from mgpvol.backbone.device import seeded
from spice.harmonic.contour import Contour
from spice.harmonic.encoder import HarmonicEncoder
from spice.harmonic.refinement import refine
from spice.harmonic.spectrum import HOP
from spice.model import SHIPPED, Model
from spice.training.clip import INSTRUMENT_SNR, Clip
from spice.training.corpus import scan
from spice.training.harmonic import HarmonicObjective
from spice.training.loop import minimise
from spice.units import RATE

FONTS = [Path("/usr/share/sounds/sf2/FluidR3_GM.sf2"), Path("/usr/share/sounds/sf3/MuseScore_General_Lite.sf3")]
SECOND_FONT_EVERY = 15  # It is compressed, and slow to load.
ASTERISK = Path("/usr/share/asterisk")
SPEAKERS, SPEAKER_SECONDS = ("en_US_f_Allison", "fr_CA_f_June", "it_IT_m_Carlo", "ru_RU_f_IvrvoiceRU"), 200
SENTENCES, SENTENCE_EVERY = Path("/usr/share/festival/voices/russian/msu_ru_nsh_clunits/wav"), 25  # A low man's voice.
ARRANGEMENTS, ARRANGEMENT_SECONDS = 360, 8
SOLO_SECONDS = 30
PIANO_SOLOS = 6  # For each font. Backing is full of pianos, so it takes many to learn that one alone is the lead.
MOST_DETUNED = 0.5  # Semitones from its written note that a sample is believed to lie.
LEARNING_RATE = 0.007
SYNTHETIC_STEPS = 1500  # The encoder labels the real voices itself, so it first learns from audio of known pitch.


def decode(paths: list[Path]) -> np.ndarray:
    """Asterisk's G.722 files, one after another, at 16 kHz."""
    command = ["ffmpeg", "-v", "error", "-f", "g722", "-i", "-", "-f", "f32le", "-"]
    data = b"".join(path.read_bytes() for path in paths)
    return np.frombuffer(subprocess.run(command, input=data, capture_output=True, check=True).stdout, np.float32)


def gather_voices(folder: Path, data: Path) -> None:
    """Unlabelled singing and speech."""
    vocadito = [data / f"vocadito/vocadito_{number}.flac" for number in (10, 14)]
    sentences = audio_files(SENTENCES)[::SENTENCE_EVERY]
    for path in [*audio_files(data / "pjs/train"), *audio_files(data / "nit/train"), *vocadito, *sentences]:
        shutil.copyfile(path, folder / path.name)
    for speaker in SPEAKERS:
        prompts = sorted((ASTERISK / "sounds" / speaker).glob("vm-*.g722"))
        soundfile.write(folder / f"{speaker}.flac", decode(prompts)[: SPEAKER_SECONDS * RATE], RATE)


def gather_backing(folder: Path) -> None:
    """Recorded music, and random arrangements."""
    rng = np.random.default_rng(0)
    for path in sorted(ASTERISK.glob("moh/*.g722")):
        soundfile.write(folder / f"{path.stem}.flac", decode([path]), RATE)
    for number in range(ARRANGEMENTS):
        font = FONTS[number % SECOND_FONT_EVERY == 0]
        soundfile.write(folder / f"{number}.flac", backing(font, ARRANGEMENT_SECONDS, rng), RATE)


def gather_solos(folder: Path) -> None:
    """Instruments with the pitch that they sound, which for a sample is near the written one."""
    rng, frames = np.random.default_rng(0), np.arange(SOLO_SECONDS * RATE / HOP)
    names = [*SOLOISTS, *["piano"] * (PIANO_SOLOS - 1)]
    for number, (name, font) in enumerate((name, font) for name in names for font in FONTS):
        audio, written, voicing = solo(name, font, SOLO_SECONDS, frames * HOP / RATE, rng)
        held = ~np.isnan(written)
        played = refine(audio, frames, Contour(np.interp(frames, frames[held], written[held]), 1.0 * held)).pitch
        pitch = np.where(np.abs(played - written) < MOST_DETUNED, played, written)
        np.savez(folder / f"{number:02}.npz", audio=audio, pitch=pitch, voicing=voicing)


def gather(work: Path, data: Path) -> None:
    """Fill the folders of `work` that an earlier run has not finished."""
    kinds = {"voices": lambda folder: gather_voices(folder, data), "backing": gather_backing, "solos": gather_solos}
    for name, fill in kinds.items():
        if not (work / name).exists():
            (unfinished := work / f"{name}.part").mkdir(parents=True, exist_ok=True)
            fill(unfinished)
            unfinished.rename(work / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds pjs/train, nit/train and vocadito")
    parser.add_argument("--work", type=Path, default=Path("build/pitch"), help="for the audio and checkpoints")
    parser.add_argument("--steps", type=int, default=30000)
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED)
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    gather(args.work, args.data)
    instruments = [Clip(**np.load(path), lowest_snr=INSTRUMENT_SNR) for path in sorted(args.work.glob("solos/*.npz"))]
    voices, music = scan(args.work / "voices"), scan(args.work / "backing")
    with seeded(0):
        encoder = HarmonicEncoder()
    # The last stage is half as long and half as bold, and starts from labels that the trained encoder gives.
    stages = [(None, SYNTHETIC_STEPS, 1), (voices, args.steps, 1), (voices, args.steps // 2, 0.5)]
    ends = []
    for seed, (recordings, steps, boldness) in enumerate(stages):
        objective = HarmonicObjective(encoder, recordings, music, boldness * LEARNING_RATE, instruments)
        minimise(objective, steps, seed, args.work / f"{seed}-{steps}.checkpoint", progress=True)
        ends.append(deepcopy(encoder.state_dict()))
    # The mean of the last two stages is as good in noise as the better of them.
    encoder.load_state_dict({name: (ends[-2][name] + ends[-1][name]) / 2 for name in ends[-1]})
    Model(encoder).save(args.output)
    logging.info("%.0f minutes of processor time", time.process_time() / 60)


if __name__ == "__main__":
    main()
