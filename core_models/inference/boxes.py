"""From a network's candidate boxes to the few that are reported."""

from typing import Any, NamedTuple

import cv2
import numpy as np

MAX_BOXES = 100
MAX_OVERLAP = 0.5


class Selection(NamedTuple):
    candidates: np.ndarray  # (K,) indices into the network's candidates
    labels: np.ndarray  # (K,)
    scores: np.ndarray  # (K,), best first


def select_boxes(boxes: np.ndarray, leafness: np.ndarray, probabilities: np.ndarray, min_score: float) -> Selection:
    """One box for each leaf, with each label that it may have. Inputs are (N, 4), (N,) and (N, L).

    A weak box suppresses no stronger one, so `min_score` changes nothing above it.
    """
    strong = np.flatnonzero(leafness >= min_score)
    xywh: Any = np.hstack([boxes[strong, :2], boxes[strong, 2:] - boxes[strong, :2]], dtype=float)
    leaves = strong[list(cv2.dnn.NMSBoxes(xywh, leafness[strong].tolist(), 0, MAX_OVERLAP))]
    scores = leafness[leaves, None] * probabilities[leaves]
    rows, labels = np.nonzero(scores >= min_score)
    best = np.argsort(-scores[rows, labels], stable=True)[:MAX_BOXES]
    return Selection(leaves[rows[best]], labels[best], scores[rows[best], labels[best]])
