"""Rebuild the shipped pitch model from synthetic and openly licensed audio. See spice/weights/README.md."""

import argparse
import logging
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import soundfile
from pitch_band import SOLOISTS, backing, solo

from mgpvol.backbone.audio import audio_files
from mgpvol.backbone.device import seeded
from spice.corpus import scan
from spice.harmonic.clip import INSTRUMENT_SNR, Clip
from spice.harmonic.encoder import HarmonicEncoder
from spice.harmonic.lesson import HarmonicLesson
from spice.harmonic.refinement import refine
from spice.harmonic.spectrum import HOP
from spice.model import SHIPPED, Model
from spice.trainer import teach
from spice.units import RATE

FONTS = [Path("/usr/share/sounds/sf2/FluidR3_GM.sf2"), Path("/usr/share/sounds/sf3/MuseScore_General_Lite.sf3")]
ASTERISK = Path("/usr/share/asterisk")
SPEAKERS = {"en_US_f_Allison": 240, "fr_CA_f_June": 240, "it_IT_m_Carlo": 180, "ru_RU_f_IvrvoiceRU": 180}  # Seconds.
ARRANGEMENTS = 360
WIDTH = 16


def decode(paths: list[Path]) -> np.ndarray:
    command = ["ffmpeg", "-v", "error", "-f", "g722", "-i", "-", "-f", "f32le", "-"]
    data = b"".join(path.read_bytes() for path in paths)
    return np.frombuffer(subprocess.run(command, input=data, capture_output=True, check=True).stdout, np.float32)


def gather(work: Path, data: Path) -> None:
    """Fill `work` with unlabelled voices, backing tracks and instrument solos."""
    rng = np.random.default_rng(0)
    for folder in ("voices", "backing"):
        (work / folder).mkdir(parents=True, exist_ok=True)
    for path in [*audio_files(data / "pjs/train"), *(data / f"vocadito/vocadito_{n}.flac" for n in (10, 14))]:
        shutil.copyfile(path, work / "voices" / path.name)
    for speaker, seconds in SPEAKERS.items():
        prompts = sorted((ASTERISK / "sounds" / speaker).glob("vm-*.g722"))
        soundfile.write(work / f"voices/{speaker}.flac", decode(prompts)[: seconds * RATE], RATE)
    for path in sorted(ASTERISK.glob("moh/*.g722")):
        soundfile.write(work / f"backing/{path.stem}.flac", decode([path]), RATE)
    for number in range(ARRANGEMENTS):
        soundfile.write(work / f"backing/{number}.flac", backing(FONTS[number % 15 == 0], 8, rng), RATE)

    seconds = 30
    times = np.arange(0, seconds * RATE, HOP) / RATE
    audio, written, voicing = zip(
        *(solo(name, font, seconds, times, rng) for name in SOLOISTS for font in FONTS), strict=True
    )
    played = [
        refine(a, times, np.nan_to_num(p, nan=60), times < 0)[0] + 0 * p for a, p in zip(audio, written, strict=True)
    ]
    np.savez(work / "solos.npz", audio=audio, pitch=played, voicing=voicing)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds pjs/train and vocadito")
    parser.add_argument("--work", type=Path, default=Path("build/pitch"), help="for the audio and checkpoints")
    parser.add_argument("--steps", type=int, default=14000)
    parser.add_argument("-o", "--output", type=Path, default=SHIPPED)
    args = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    if not (args.work / "solos.npz").exists():
        gather(args.work, args.data)
    with np.load(args.work / "solos.npz") as solos:
        instruments = [Clip(*row, INSTRUMENT_SNR) for row in zip(*solos.values(), strict=True)]
    voices, music = scan(args.work / "voices"), scan(args.work / "backing")
    with seeded(0):
        encoder = HarmonicEncoder(WIDTH)
    # The encoder labels the real voices itself, so it first learns from audio of known pitch alone.
    for seed, (recordings, steps) in enumerate([(None, 1200), (voices, args.steps)]):
        lesson = HarmonicLesson(encoder, recordings, music, learning_rate=0.01, instruments=instruments)
        teach(lesson, steps, seed, args.work / f"{seed}-{steps}.checkpoint", progress=True)
        Model(encoder).save(args.output)
    logging.info("%.0f minutes of processor time", time.process_time() / 60)


if __name__ == "__main__":
    main()
