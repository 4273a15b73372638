"""What is lost when a singer is fitted from scores that start late, drift, or are in the wrong octave.

python benchmarks/alignment.py PJS_FOLDER [--songs N]

PJS_FOLDER holds train, test and octave-off. Three singers are fitted in each case, on N different songs each, and
their CRPS on the test songs is averaged. Then `align` alone is tried on every test song.
"""

import argparse
import logging
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import soundfile

import mgpvol
import spice
from mgpvol.alignment.agreement import USUAL_LEAD
from mgpvol.alignment.align import align
from mgpvol.audio.pitch import PitchTrack
from mgpvol.audio.recording import COARSE_HOP
from mgpvol.backbone.tables import write_table

LEVELS = np.arange(1, 20)[:, None] / 20
Change = Callable[[mgpvol.Score], mgpvol.Score]


def retimed(score: mgpvol.Score, warp: Callable[[np.ndarray], np.ndarray]) -> mgpvol.Score:
    return replace(score, onset=warp(score.onset), duration=warp(score.offset) - warp(score.onset))


def amateur(score: mgpvol.Score, rng: np.random.Generator) -> mgpvol.Score:
    """A score that the take misses as an amateur would: in any key, 0.7 semitones off each note, the tempo ±15%."""
    knots = np.arange(0, score.offset[-1] + 1.5, 1.5)
    heard = np.cumsum(1.5 * np.exp(rng.normal(0, 0.15, len(knots))))
    pitch = score.pitch + rng.uniform(-12, 12) + rng.normal(0, 0.7, len(score))
    return replace(retimed(score, lambda times: np.interp(times, knots, heard)), pitch=pitch)


def fitted(songs: list[Path], change: Change, silence: float, aligned: bool) -> mgpvol.Singer:
    with tempfile.TemporaryDirectory() as folder:
        for song in songs:
            write_table(Path(folder, song.name), change(mgpvol.read_score(song)).columns())
            samples, rate = soundfile.read(song.with_suffix(".flac"))
            soundfile.write(Path(folder, f"{song.stem}.flac"), np.pad(samples, (round(silence * rate), 0)), rate)
        return mgpvol.fit(folder, target="volume", align=aligned, sweeps=60, chains=1, progress=False)


def crps(singer: mgpvol.Singer, songs: list[Path]) -> float:
    losses = []
    for song in songs:
        quantiles, sung = singer.predict(song).quantile(LEVELS.ravel()), mgpvol.volume(song.with_suffix(".flac")).values
        frames = np.flatnonzero(np.isfinite(quantiles[0, : len(sung)]))
        error = sung[frames] - np.median(sung[frames]) - quantiles[:, frames]
        losses.append(2 * np.maximum(LEVELS * error, (LEVELS - 1) * error).mean(axis=0))
    return float(np.concatenate(losses).mean())


def compare_fits(pjs: Path, count: int) -> None:
    train, test = (sorted((pjs / name).glob("*.csv")) for name in ("train", "test"))
    cases: dict[str, tuple[Change, float, bool]] = {
        "clean": (lambda score: score, 0, True),
        "clean, not aligned": (lambda score: score, 0, False),
        "1.5 s late": (lambda score: score, 1.5, True),
        "1.5 s late, not aligned": (lambda score: score, 1.5, False),
        "5% slower": (lambda score: retimed(score, lambda times: times / 1.05), 0, True),
        "an octave up": (lambda score: replace(score, pitch=score.pitch - 12), 0, True),
    }
    scores = {}
    for name, case in cases.items():
        scores[name] = np.mean([crps(fitted(train[k::3][:count], *case), test) for k in range(3)])
        print(f"{name:26} CRPS {scores[name]:.3f} dB  {scores[name] / scores['clean'] - 1:+.1%}", flush=True)


def compare_alignments(pjs: Path) -> None:
    songs = sorted((pjs / "test").glob("*.csv"))
    scores = [mgpvol.read_score(song) for song in songs]
    tracks = [spice.estimate(song.with_suffix(".flac"), hop=COARSE_HOP) for song in songs]
    rng = np.random.default_rng(0)
    trials = {
        "its own score": [(k, scores[k]) for k in range(len(songs))],
        "1.5 s off": [(k, retimed(scores[k], lambda times: times + 1.5)) for k in range(len(songs))],
        "an amateur's misses": [(k, amateur(scores[k], rng)) for k in range(len(songs)) for _ in range(5)],
        "another song's score": [(k, scores[k - step]) for k in range(len(songs)) for step in range(1, 11)],
    }
    for name, pairs in trials.items():
        start = time.process_time()
        found = [(k, align(score, tracks[k])) for k, score in pairs]
        milliseconds = 1000 * (time.process_time() - start) / len(pairs)
        errors = [abs(one.score.onset - scores[k].onset) for k, one in found if one.matches and "another" not in name]
        print(
            f"{name:26} {len(pairs)} takes, {sum(one.matches for _, one in found)} accepted,",
            f"{sum(not one.changes for _, one in found)} left alone, {milliseconds:.0f} ms each",
            f"mean onset error {1000 * np.concatenate(errors).mean():.0f} ms" if errors else "",
        )
    compare_turns(scores, tracks)
    for song in (pjs / "octave-off").glob("*.csv"):
        print(song.name, *align(mgpvol.read_score(song), spice.estimate(song.with_suffix(".flac"))).changes)


def turning(track: PitchTrack, seconds: float, other: PitchTrack) -> PitchTrack:
    """A track that goes on with another's singing from this time."""
    turn, entry = round((seconds - USUAL_LEAD) / COARSE_HOP), other.voiced.argmax()
    frequency, voiced = (
        np.r_[getattr(track, name)[:turn], getattr(other, name)[entry:]][: len(track.times)]
        for name in ("frequency", "voiced")
    )
    return SimpleNamespace(times=track.times[: len(voiced)], frequency=frequency, voiced=voiced)


def compare_turns(scores: list[mgpvol.Score], tracks: list[PitchTrack]) -> None:
    shares = []
    for k, score in enumerate(scores):
        turn = round(0.6 * len(score))
        for step in range(1, 6):
            found = align(score, turning(tracks[k], score.onset[turn], tracks[k - step]))
            if found.matches:
                shares.append([found.sung[:turn].mean(), found.sung[turn:].mean()])
    before, after = np.mean(shares, axis=0)
    print(f"turning into another song: {len(shares)} of {5 * len(scores)} accepted,", end=" ")
    print(f"keeping {before:.0%} of the notes before the turn and {after:.0%} after")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pjs", type=Path)
    parser.add_argument("--songs", type=int, default=4)
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    compare_alignments(args.pjs)
    compare_fits(args.pjs, args.songs)


if __name__ == "__main__":
    main()
