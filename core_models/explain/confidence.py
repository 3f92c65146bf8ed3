"""A detector's confidence at each place, before any box is suppressed."""

import numpy as np

from core_models.networks.outputs import offsets_on_grid

SIDE = 64
STRONGEST = 300


def confidence_map(boxes: np.ndarray, leafness: np.ndarray) -> np.ndarray:
    """(SIDE, SIDE) from 0 to 1. Each candidate box (N, 4) is a mound as high as its `leafness` (N,)."""
    strongest = np.argsort(-leafness)[:STRONGEST]
    distances = np.square(offsets_on_grid((SIDE, SIDE), boxes[strongest], 1 / SIDE)).sum(-1)
    return (leafness[strongest, None] * np.exp(-np.square(distances))).max(0).reshape(SIDE, SIDE)
