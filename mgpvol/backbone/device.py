"""Where torch runs, and randomness that leaves the caller's own untouched."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from mgpvol.backbone.errors import InputError


def find_device(name: str) -> torch.device:
    """A device that works here. "auto" is CUDA where there is one, else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.empty(0, device=name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"device {name!r} is not available here; use cpu or auto") from error


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed torch inside the block, and restore its random state afterwards."""
    with torch.random.fork_rng(range(torch.cuda.device_count())):
        torch.manual_seed(seed)
        yield
