"""The whole workflow on a synthetic singer, and then a tune from a ready-made one."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from mgpvol import plots
from mgpvol.api.models import fit, load_singer
from mgpvol.api.outputs import sing
from mgpvol.api.plan import Plan
from mgpvol.api.recordings import apply
from mgpvol.audio.rendering import write_samples
from mgpvol.audio.synthetic import SyntheticSinger, random_tune
from mgpvol.backbone.tables import write_table
from mgpvol.score.notes import Score
from mgpvol.singing.strengths import Strengths

TUNES = 4  # About a minute of singing.

# Amazing Grace, to the tune New Britain of 1835: each note's syllable, MIDI number and beats.
HYMN = (
    ("A-", 62, 1), ("ma-", 67, 2), ("zing", 71, 0.5), ("-", 67, 0.5), ("grace", 71, 2), ("how", 69, 1),
    ("sweet", 67, 2), ("the", 64, 1), ("sound", 62, 2), ("that", 62, 1), ("saved", 67, 2), ("a", 71, 0.5),
    ("-", 67, 0.5), ("wretch", 71, 2), ("like", 69, 1), ("me", 74, 4),
)  # fmt: skip
BEAT, PAUSE = 0.6, 1.0  # Seconds.


def run_demo(folder: Path, say: Callable[[str], None]) -> None:
    """Write takes, a model, a figure, and a before-and-after pair of recordings into `folder`."""
    takes = folder / "synthetic"
    takes.mkdir(parents=True, exist_ok=True)
    rng, voice = np.random.default_rng(0), SyntheticSinger()
    say("This singer is synthetic: louder on high notes, swelling through long ones, and fading before rests.")
    for k in range(TUNES):
        voice.record(random_tune(rng), takes / f"tune{k + 1}.wav", rng)
    say(f"Fitting from the {TUNES} recordings in {takes}.")
    singer = fit(takes)
    tune = random_tune(rng)
    voice.record(tune, folder / "unseen.wav", rng)
    (take,) = Plan.of(target="volume", progress=False).read(folder / "unseen.wav")
    sung = singer.model().target.observe(take)
    curve = singer.predict(sung.score)
    guesses = curve.mean[sung.frames.number], sung.values.mean()
    model, constant = (np.sqrt(np.mean((sung.values - guess) ** 2)) for guess in guesses)
    say(f"RMSE on an unseen tune: {model:.2f} dB for the model, {constant:.2f} dB for a constant.")
    singer.save(folder / "singer.mgpvol")
    plots.save(plots.plot_curve(curve, sung=sung), folder / "prediction.png")
    say(f"The prediction is drawn in {folder / 'prediction.png'}.")
    before, after = folder / "before.wav", folder / "after.wav"
    SyntheticSinger(per_semitone=-0.6, swell=0, fade=0).record(tune, before, rng)
    apply(singer, tune, before, after)
    say(f"Listen to {before}, by someone who is softer on high notes, and {after}, with this singer's dynamics.")
    _sing_hymn(folder, say)


def _sing_hymn(folder: Path, say: Callable[[str], None]) -> None:
    lyric, pitch, beats = zip(*HYMN, strict=True)
    duration = BEAT * np.array(beats)
    hymn, singer = Score(PAUSE / 2 + np.cumsum(duration) - duration, duration, pitch, lyric), load_singer("nit")
    write_table(folder / "hymn.csv", hymn.columns())
    (flat, rate), (expressive, _) = (sing(singer.perform(hymn, strengths=one)) for one in (Strengths(0, 0, 0), None))
    write_samples(folder / "hymn.wav", lambda: [flat, np.zeros(round(PAUSE * rate)), expressive], rate)
    say(f"Listen to {folder / 'hymn.wav'}: Amazing Grace, flat and then as the ready-made singer nit would sing it.")
