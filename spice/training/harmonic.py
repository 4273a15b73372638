"""How the default encoder learns with no human labels.

Synthetic and revoiced clips come with their pitch. Real audio is taught by SPICE's shift consistency: the encoder's
own answer on the clean recording, transposed, is the target for a transposed copy in noise, echoes and backing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from spice.encoder import Reading
from spice.harmonic.encoder import HarmonicEncoder
from spice.harmonic.network import BIN_SEMITONES, PITCHES
from spice.harmonic.spectrum import HOP
from spice.training.clip import Clip, measured_clip
from spice.training.corpus import Corpus
from spice.training.mixing import Example, Mixer
from spice.training.revoicing import revoiced
from spice.training.synthesis import CLIP_SECONDS, synthetic_backing, synthetic_clip
from spice.units import RATE, speed, transpose

BATCH = 8  # Small batches learn the most for the work on a CPU.
ROUND_STEPS = 500  # Gathering a round's material then takes about a fifth of its time.
SECONDS_PER_STEP = 1.0  # Of each kind of material in a round, so that each stretch is heard a few times.
SHARES = {"real": 0.4, "revoiced": 0.2, "instruments": 0.1, "synthetic": 0.3}  # Of the examples.
WEIGHT_DECAY = 0.02
ALONE_WEIGHT = 0.3  # That verdict is easy, and only steers the refinement.

OVERSAMPLING = 2  # Readings a frame, so that a transposed frame has one nearby.
MIDDLE_PITCH = 58  # Between men's and women's voices.
TRANSPOSITION_SPREAD, TRANSPOSITION_LIMITS = 5, (-9, 12)  # Semitones. Further, a voice no longer sounds like one.
DETUNING = 0.15  # Semitones. Whole steps keep a singer in tune with the backing, as real ones nearly are.
BACKING_KEYS = 3  # Semitones either way.
FEWEST_VOICED = 10  # Frames that a recording needs to be revoiced.


@dataclass(frozen=True)
class HarmonicObjective:
    """Cross entropy of pitch, voicing and being alone, on mixed examples.

    `instruments` are further clips of known pitch. Synthetic audio stands in for any material that is missing.
    """

    encoder: HarmonicEncoder
    recordings: Corpus | None
    backing: Corpus | None
    learning_rate: float
    instruments: Sequence[Clip] = ()
    round_steps: int = ROUND_STEPS

    @property
    def networks(self) -> nn.Module:
        return self.encoder

    def optimizers(self) -> list[torch.optim.Optimizer]:
        """Muon for the matrices, and Adam for the biases and per-channel filters that it does not suit."""
        matrices = [p for p in self.encoder.parameters() if p.ndim == 2]
        others = [p for p in self.encoder.parameters() if p.ndim != 2]
        return [
            torch.optim.Muon(matrices, self.learning_rate, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
            torch.optim.Adam(others, self.learning_rate),
        ]

    def losses(self, rng: np.random.Generator) -> Iterator[Tensor]:
        for batch in self.batches(rng):
            columns = (np.stack(column) for column in zip(*batch, strict=True))
            audio, pitch, voicing, alone = (
                torch.tensor(column, dtype=torch.float32, device=self.encoder.device) for column in columns
            )
            logits = self.encoder(audio)
            yield (
                pitch_loss(logits.pitch, pitch)
                + binary_loss(logits.voicing, voicing)
                + ALONE_WEIGHT * binary_loss(logits.alone, alone)
            )

    def batches(self, rng: np.random.Generator) -> Iterator[list[Example]]:
        """Gather one round's material, then yield `BATCH` examples after another."""
        seconds = SECONDS_PER_STEP * self.round_steps
        clips, mixer = self._clips(seconds, rng), Mixer(self._backings(2 * seconds, rng), rng)
        while True:
            kinds = rng.choice(list(SHARES), BATCH, p=list(SHARES.values()))
            stocks = [clips[kind] or clips["synthetic"] for kind in kinds]
            yield [mixer.example(stock[rng.integers(len(stock))]) for stock in stocks]

    def _clips(self, seconds: float, rng: np.random.Generator) -> dict[str, list[Clip]]:
        """Clips of each kind in `SHARES`."""
        clips = {"real": [], "revoiced": [], "instruments": list(self.instruments)}
        clips["synthetic"] = [synthetic_clip(rng) for _ in range(int(seconds / CLIP_SECONDS) + 1)]
        for audio in self.recordings.draw(seconds, rng) if self.recordings else ():
            heard = self.encoder.read(audio, np.arange(0, len(audio), HOP / OVERSAMPLING) / RATE)
            clips["real"].append(_transposed(audio, heard, rng))
            pitch, voiced = heard.height[::OVERSAMPLING], heard.voiced[::OVERSAMPLING]
            if voiced.sum() >= FEWEST_VOICED and rng.random() < SHARES["revoiced"] / SHARES["real"]:
                clips["revoiced"].append(revoiced(audio, pitch, voiced, rng))
        return clips

    def _backings(self, seconds: float, rng: np.random.Generator) -> list[np.ndarray]:
        if self.backing is None:
            return [synthetic_backing(rng) for _ in range(int(seconds / CLIP_SECONDS / 2) + 1)]
        pieces = self.backing.draw(seconds, rng)
        return [transpose(audio, float(rng.integers(-BACKING_KEYS, BACKING_KEYS + 1))) for audio in pieces]


def _transposed(audio: np.ndarray, heard: Reading, rng: np.random.Generator) -> Clip:
    """A transposed copy of a recording, labelled with what the encoder `heard` in the original."""
    # Low voices go mostly up and high ones mostly down, so that a few singers stand in for all.
    usual = np.median(heard.height[heard.voiced]) if heard.voiced.any() else MIDDLE_PITCH
    steps = np.round(rng.normal((MIDDLE_PITCH - usual) / 2, TRANSPOSITION_SPREAD))
    semitones = np.clip(steps, *TRANSPOSITION_LIMITS) + rng.normal(0, DETUNING)
    nearest = np.rint(np.arange(0, len(heard.height) - 1, OVERSAMPLING * speed(semitones))).astype(int)
    return measured_clip(transpose(audio, semitones), heard.height[nearest] + semitones, heard.voiced[nearest])


def pitch_loss(logits: Tensor, pitch: Tensor) -> Tensor:
    """Cross entropy of (clips, frames, bins) logits with the two bins around each known pitch, shared by nearness."""
    place = (pitch - PITCHES[0]) / BIN_SEMITONES
    known = (place >= 0) & (place < len(PITCHES) - 1)
    log_chance, place = logits[known].log_softmax(-1), place[known, None]
    below, above = log_chance.gather(1, place.long()), log_chance.gather(1, place.long() + 1)
    return -torch.lerp(below, above, place.frac()).sum() / pitch.numel()


def binary_loss(logits: Tensor, target: Tensor) -> Tensor:
    """Cross entropy with targets from 0 to 1. Unknown frames count as 0, so that every known one weighs the same."""
    known = ~target.isnan()
    return F.binary_cross_entropy_with_logits(logits[known], target[known], reduction="sum") / target.numel()
