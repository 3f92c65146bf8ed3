"""From a network's candidate boxes to the few that are reported."""

from typing import Any, NamedTuple

import cv2
import torch
from torch import Tensor

from core_models.results import LOWEST_SCORE

MAX_BOXES = 100
MAX_OVERLAP = 0.5


class Selection(NamedTuple):
    candidates: Tensor  # (K,) indices into the network's candidates
    labels: Tensor  # (K,)
    scores: Tensor  # (K,), best first


def select_boxes(boxes: Tensor, leafness: Tensor, probabilities: Tensor) -> Selection:
    """One box for each leaf, with each label that it may have. Inputs are (N, 4), (N,) and (N, L)."""
    xywh: Any = torch.cat([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], 1).double().numpy()
    # OpenCV's suppression, since torchvision takes a second to import.
    leaves = torch.tensor(cv2.dnn.NMSBoxes(xywh, leafness.tolist(), LOWEST_SCORE, MAX_OVERLAP), dtype=torch.long)
    scores = leafness[leaves, None] * probabilities[leaves]
    best, places = scores.flatten().topk(min(MAX_BOXES, scores.numel()))
    kept = places[best >= LOWEST_SCORE]
    rows, labels = kept // scores.shape[1], kept % scores.shape[1]
    return Selection(leaves[rows], labels, scores[rows, labels])
