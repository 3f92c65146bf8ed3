"""An estimate of how much of the main leaf has symptoms. Features outline the leaf, and colour marks the symptoms."""

from typing import NamedTuple

import cv2
import numpy as np

from core_models.inference.arrays import unit
from core_models.networks.outputs import offsets_on_grid

MIN_LEAF_PIXELS = 800
MIN_SHARE_OF_BOX = 0.25


class Symptoms(NamedTuple):
    """Two square masks of the whole photo."""

    leaf: np.ndarray
    sick: np.ndarray  # lies within `leaf`

    @property
    def severity(self) -> float:
        return round(float(self.sick.sum() / self.leaf.sum()), 3)


def find_symptoms(pixels: np.ndarray, features: np.ndarray, box: np.ndarray) -> Symptoms | None:
    """From (S, S, 3) bytes, their (C, h, w) features and the leaf's box in shares. None if it has no outline."""
    left, top, right, bottom = (box * len(pixels)).round().astype(int).tolist()
    in_box = np.zeros(pixels.shape[:2], bool)
    in_box[top:bottom, left:right] = True
    by_features = cv2.resize(_like_the_leaf(features, box), in_box.shape)
    if (rough := in_box & (by_features > 0)).sum() < MIN_LEAF_PIXELS:
        return None
    discoloured, shadow = _colours(pixels, rough)
    by_colour = _coloured_like(pixels, rough)
    evidence = cv2.GaussianBlur(2 * by_features + by_colour, (0, 0), 1.5)
    ground = shadow | (discoloured & (by_colour < 0))  # unless the leaf encloses it
    leaf = _largest_piece(in_box & (evidence > 0) & ~ground)
    if leaf.sum() < max(MIN_LEAF_PIXELS, MIN_SHARE_OF_BOX * in_box.sum()):
        return None
    return Symptoms(leaf, leaf & discoloured)


def _like_the_leaf(features: np.ndarray, box: np.ndarray) -> np.ndarray:
    """(h, w): about 1 where a patch is like the middle of the box, and -1 where it is like the surroundings."""
    patches = unit(features.reshape(len(features), -1).T - features.mean((1, 2)))
    radius = np.linalg.norm(offsets_on_grid(features.shape[1:], box[None], 0.05)[0], axis=1)
    score = prior = (2 - 2 * radius).clip(-1, 1)
    # Kernel ridge regression, too stiff to follow the box's ellipse where the features do not.
    similarity = np.exp(2 * (patches @ patches.T - 1))
    inverse = cv2.invert(similarity + 2 * np.eye(len(patches), dtype=np.float32), flags=cv2.DECOMP_CHOLESKY)[1]
    for _ in range(3):
        score = np.tanh(3 * similarity @ (inverse @ score) + 0.5 * prior)
    return score.reshape(features.shape[1:])


def _coloured_like(pixels: np.ndarray, rough: np.ndarray) -> np.ndarray:
    """The log odds that each pixel's colour is of the rough leaf and not of the rest. It sharpens the outline."""
    bins = (pixels // 24) @ np.array([121, 11, 1])
    inside, outside = (np.bincount(bins[part], minlength=11**3) / (part.sum() + 1) + 1e-4 for part in (rough, ~rough))
    return np.log(inside / outside).clip(-3, 3)[bins]


def _colours(pixels: np.ndarray, rough: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which pixels are not the leaf's green, and which of those are the dark grey of a shadow."""
    red, green, blue = cv2.split(cv2.GaussianBlur(pixels.astype(np.float32), (0, 0), 0.7))
    greenness = (green - red) / (green + red + 20)  # yellow, brown and white all have about as much red as green
    discoloured = greenness < np.clip(0.25 * np.percentile(greenness[rough], 90), 0, 0.05)
    return discoloured, discoloured & (red < 1.1 * blue + 6) & (green < 0.8 * np.median(green[rough]))


def _largest_piece(mask: np.ndarray) -> np.ndarray:
    """With its holes filled, and without its rim, whose pixels are part ground."""
    outlines, _ = cv2.findContours(filled := mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    inner = cv2.erode(cv2.drawContours(filled, outlines, -1, [1], cv2.FILLED), np.ones((5, 5)))
    pieces = cv2.connectedComponents(inner)[1].astype(int)
    return pieces == 1 + np.bincount(pieces.ravel(), minlength=2)[1:].argmax()
