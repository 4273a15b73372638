"""Matrix products between the network's calls."""

import numpy as np
import torch


def product(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """left @ right, on torch's threads. NumPy has its own, which go on spinning and slow the network threefold."""
    return (torch.from_numpy(left) @ torch.from_numpy(right.astype(left.dtype, copy=False))).numpy()
