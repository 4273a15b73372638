"""What the training loop needs to know about one way of learning."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import torch

from spice.encoder import Encoder


class Objective(Protocol):
    """The networks that learn, their optimisers, and the loss that they minimise.

    Training runs in rounds. Each draws fresh material, which bounds memory, and ends in a checkpoint.
    """

    @property
    def encoder(self) -> Encoder:
        """The network that is kept."""

    @property
    def networks(self) -> torch.nn.Module:
        """The encoder and whatever else learns with it."""

    @property
    def round_steps(self) -> int:
        """The batches in a round."""

    def optimizers(self) -> list[torch.optim.Optimizer]:
        """Optimisers of `networks`, at their highest learning rates."""

    def losses(self, rng: np.random.Generator) -> Iterator[torch.Tensor]:
        """Gather one round's material, then yield the scalar loss of one batch after another."""
