"""What every network answers. This loads no torch: a compiled network's answers are NumPy arrays."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from torch import Tensor


class Outputs[Array](NamedTuple):
    """For B photos, L labels and N candidate boxes. A classifier has N = 0."""

    logits: Array  # (B, L), for the photo as a whole
    embedding: Array  # (B, D), from which a leaf is told from other things
    boxes: Array  # (B, N, 4), xyxy in shares of the photo
    leafness: Array  # (B, N), from 0 to 1: how sure it is that the box fits a leaf
    box_logits: Array  # (B, N, L), for the leaf in each box


def offsets_in_radii[Array: (np.ndarray, Tensor)](points: Array, boxes: Array, min_radius: float) -> Array:
    """(..., N, P, 2): where points (P, 2) lie in boxes (..., N, 4), from 0 at a box's centre to ±1 at its edges."""
    starts, ends = boxes[..., None, :2], boxes[..., None, 2:]
    return (points - (starts + ends) / 2) / ((ends - starts) / 2).clip(min=min_radius)


def offsets_on_grid(shape: tuple[int, ...], boxes: np.ndarray, min_radius: float) -> np.ndarray:
    """`offsets_in_radii` for the cells of an (h, w) map, row by row."""
    centres = (np.indices(shape).reshape(2, -1).T + 0.5) / shape
    return offsets_in_radii(centres[:, ::-1].astype(np.float32), boxes, min_radius)
