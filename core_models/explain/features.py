"""A network's feature maps as pictures."""

import numpy as np


def as_picture(maps: np.ndarray) -> np.ndarray:
    """(h, w) stretched from 0 to 1; or (C, h, w) as (h, w, 3), its first three principal components."""
    if maps.ndim == 3:
        pixels = maps.reshape(len(maps), -1).T - maps.mean((1, 2))
        maps = np.linalg.svd(pixels, full_matrices=False).U[:, :3].reshape(*maps.shape[1:], -1)
    return (maps - maps.min((0, 1))) / np.ptp(maps, (0, 1)).clip(min=1e-9)
