"""The whole workflow on a synthetic singer."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from mgpvol import plots
from mgpvol.api.models import fit
from mgpvol.api.plan import Plan
from mgpvol.api.recordings import apply
from mgpvol.audio.synthetic import SyntheticSinger, random_tune

TUNES = 4  # About a minute of singing.


def run_demo(folder: Path, say: Callable[[str], None]) -> None:
    """Write takes, a model, a figure, and a before-and-after pair of recordings into `folder`."""
    takes = folder / "synthetic"
    takes.mkdir(parents=True, exist_ok=True)
    rng, voice = np.random.default_rng(0), SyntheticSinger()
    say("This singer is synthetic: louder on high notes, swelling through long ones, and fading before rests.")
    for k in range(TUNES):
        voice.record(random_tune(rng), takes / f"tune{k + 1}.wav", rng)
    say(f"Fitting from the {TUNES} recordings in {takes}. The first run also compiles the sampler.")
    singer = fit(takes, sweeps=40)
    tune = random_tune(rng)
    voice.record(tune, folder / "unseen.wav", rng)
    (take,) = Plan.of(progress=False).read(folder / "unseen.wav")
    sung = singer.model().target.observe(take)
    curve = singer.predict(sung.score)
    guesses = curve.mean[sung.frames.number], singer.fitted.centre
    model, constant = (np.sqrt(np.mean((sung.values - guess) ** 2)) for guess in guesses)
    say(f"RMSE on an unseen tune: {model:.2f} dB for the model, {constant:.2f} dB for a constant.")
    singer.save(folder / "singer.mgpvol")
    plots.save(plots.plot_curve(curve, sung=sung), folder / "prediction.png")
    say(f"The prediction is drawn in {folder / 'prediction.png'}.")
    SyntheticSinger(0, 0, 0, 0).record(tune, folder / "before.wav", rng)
    apply(singer, tune, folder / "before.wav", folder / "after.wav")
    say(f"Listen to {folder / 'before.wav'}, sung flat, and {folder / 'after.wav'}, with this singer's dynamics.")
