"""Accuracy and speed beside other pitch trackers, on one thread at a hop of 16 ms.

Needs the `bench` extra and, for PESTO and CREPE:
    pip install --no-deps pesto-pitch torchcrepe && pip install omegaconf resampy tqdm
"""

import argparse
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import numpy as np
import torch
from threadpoolctl import threadpool_limits

import spice
from mgpvol.backbone.audio import read_audio
from mgpvol.backbone.pitch import to_pitch
from spice.labels import Labels, labelled_recordings
from spice.units import RATE

HOP = 256
Tracker = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]  # To times, Hz and voicing.
Clips = list[tuple[np.ndarray, Labels]]

sys.modules["torchaudio"] = ModuleType("torchaudio")  # PESTO and torchcrepe import it only to read files.


def ours() -> Tracker:
    def track(audio: np.ndarray) -> tuple:
        result = spice.estimate(audio, RATE, hop=HOP / RATE)
        return result.times, result.frequency, result.voiced

    return track


def swift_f0() -> Tracker:
    from swift_f0 import SwiftF0

    model = SwiftF0(threads=1, spin=False)

    def track(audio: np.ndarray) -> tuple:
        result = model.detect(audio, RATE)
        return result.timestamps, result.pitch_hz, result.confidence >= 0.5

    return track


def pesto() -> Tracker:
    from pesto import load_model

    model = load_model("mir-1k_g7", step_size=1000 * HOP / RATE, sampling_rate=RATE)

    @torch.inference_mode()
    def track(audio: np.ndarray) -> tuple:
        hertz, confidence, *_ = model(torch.from_numpy(audio), convert_to_freq=True)
        return np.arange(len(hertz)) * HOP / RATE, hertz.numpy(), confidence.numpy() >= 0.5

    return track


def crepe_tiny() -> Tracker:
    import torchcrepe

    decoder = torchcrepe.decode.weighted_argmax  # As in CREPE itself.

    def track(audio: np.ndarray) -> tuple:
        hertz, periodicity = torchcrepe.predict(
            torch.from_numpy(audio)[None], RATE, HOP, 50, 2000, "tiny", decoder, return_periodicity=True, batch_size=256
        )
        return np.arange(hertz.shape[1]) * HOP / RATE, hertz[0].numpy(), periodicity[0].numpy() >= 0.5

    return track


def pyin() -> Tracker:
    import librosa

    def track(audio: np.ndarray) -> tuple:
        hertz, voiced, _ = librosa.pyin(
            audio, fmin=55, fmax=1000, sr=RATE, frame_length=1024, hop_length=HOP, fill_na=None
        )
        return np.arange(len(hertz)) * HOP / RATE, hertz, voiced

    return track


TRACKERS = {"spice": ours, "SwiftF0": swift_f0, "PESTO": pesto, "CREPE-tiny": crepe_tiny, "pYIN": pyin}


def load(folder: Path, every: int, snr: float | None = None) -> Clips:
    clips = []
    for labels in labelled_recordings(folder)[::every]:
        audio = read_audio(labels.recording, RATE)
        if snr is not None:
            music = read_audio(Path(f"{folder}-backing") / labels.recording.name, RATE)
            audio = audio + music * (audio.std() / music.std() * 10 ** (-snr / 20))
        clips.append((audio / max(1, np.abs(audio).max()), labels))
    return clips


def measure(track: Tracker, clips: Clips) -> tuple[float, float, float, float]:
    """Raw pitch accuracy, overall accuracy, median cents and speed over real time, with frames pooled."""
    spent, errors, decisions = 0.0, [], []
    for audio, labels in clips:
        start = time.process_time()
        times, hertz, voiced = track(audio)
        spent += time.process_time() - start
        pitch, places = to_pitch(hertz), np.interp(labels.times, times, np.arange(len(times)))
        nearest = np.rint(places).astype(int)
        leaps = np.abs(pitch[np.ceil(places).astype(int)] - pitch[places.astype(int)]) >= 3
        errors.append(np.where(leaps, pitch[nearest], np.interp(labels.times, times, pitch)) - labels.pitch)
        decisions.append(voiced[nearest])
    cents, voiced = 100 * np.abs(np.concatenate(errors)), np.concatenate(decisions)
    sung = ~np.isnan(cents)
    overall = np.where(sung, voiced & (cents < 50), ~voiced)
    seconds = sum(len(audio) for audio, _ in clips) / RATE
    return 100 * np.mean(cents[sung] < 50), 100 * overall.mean(), np.median(cents[sung]), seconds / spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds mir1k and fda")
    parser.add_argument("--trackers", nargs="+", choices=TRACKERS, default=list(TRACKERS))
    parser.add_argument("--every", type=int, default=1, help="take every nth clip of MIR-1K")
    args = parser.parse_args()
    torch.set_num_threads(1)
    singing = [load(args.data / "mir1k/test", args.every, snr) for snr in (None, 10, 0)]
    speech = load(args.data / "fda", 1)
    print("| Tracker | Clean | 10 dB | 0 dB | Speech | Overall, clean | Median cents | × real time | On speech |")
    print("|---" * 9 + "|")
    for name in args.trackers:
        track = TRACKERS[name]()
        track(singing[0][0][0])
        with threadpool_limits(1):
            results = [measure(track, clips) for clips in (*singing, speech)]
        accuracies = " | ".join(f"{result[0]:.1f}" for result in results)
        rest = *results[0][1:], results[-1][-1]
        print("| {} | {} | {:.1f} | {:.1f} | {:.0f} | {:.0f} |".format(name, accuracies, *rest), flush=True)


if __name__ == "__main__":
    main()
