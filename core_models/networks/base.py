"""What every network offers to diagnosis, heatmaps and training."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import torch
from torch import Tensor, nn


class Outputs(NamedTuple):
    """For B photos, L labels and N candidate boxes. A classifier has N = 0."""

    logits: Tensor  # (B, L), for the photo as a whole
    embedding: Tensor  # (B, D), from which a leaf is told from other things
    boxes: Tensor  # (B, N, 4), xyxy in shares of the photo
    leafness: Tensor  # (B, N), from 0 to 1: how sure it is that the box fits a leaf
    box_logits: Tensor  # (B, N, L), for the leaf in each box


class Network[Raw](nn.Module, ABC):
    """Split at its Grad-CAM layer into `trunk` and `head`, with box decoding outside both."""

    # Which of the trunk's outputs are the Grad-CAM layer. It must come after a layer norm, never just before
    # one: a norm ignores scale, so before it activation times gradient sums to zero and the map is noise.
    cam_features: tuple[int, ...] = (0,)

    @abstractmethod
    def trunk(self, images: Tensor) -> list[Tensor]:
        """Normalised (B, 3, H, W) to features. Those for Grad-CAM are (B, C, h, w)."""

    @abstractmethod
    def head(self, features: list[Tensor]) -> Raw:
        """Features to what the network's loss reads."""

    @abstractmethod
    def decode(self, raw: Raw) -> Outputs:
        """The head's result in the form that all networks share."""

    def forward(self, images: Tensor) -> Raw:
        return self.head(self.trunk(images))

    def wake(self, share: float) -> None:
        """For a quick start in training, a deep network may run only this share of its blocks."""

    def fix_size(self, size: int) -> None:
        """Work out now what depends on the input's size alone. It is for a copy that is about to be exported."""

    def inner_maps(self, features: list[Tensor]) -> dict[str, Tensor]:
        """The network's own pictures, by title: (B, h, w) to show as heat, or (B, C, h, w) as principal components."""
        return {}


class PhotoLogits(NamedTuple):
    logits: Tensor  # (B, L)
    embedding: Tensor  # (B, D)


class Classifier(Network[PhotoLogits]):
    """A network that names the photo and finds no boxes."""

    def decode(self, raw: PhotoLogits) -> Outputs:
        no_boxes = raw.logits[:, None][:, :0]  # (B, 0, L)
        return Outputs(raw.logits, raw.embedding, no_boxes.new_zeros(len(no_boxes), 0, 4), no_boxes.sum(2), no_boxes)


def boxes_vote(boxes: Tensor, leafness: Tensor, box_logits: Tensor) -> Tensor:
    """A detector's logits for the photo, (B, L): the mean of its boxes', in which sure and large ones count most."""
    weights = (leafness.square() * (boxes[..., 2:] - boxes[..., :2]).prod(-1).sqrt()).detach()[..., None] + 1e-12
    return (box_logits * weights).sum(1) / weights.sum(1)


def cell_centres(height: int, width: int, device: torch.device) -> Tensor:
    """(height × width, 2): x and y of each cell of a grid, row by row, in shares of the photo."""
    ys, xs = ((torch.arange(side, device=device) + 0.5) / side for side in (height, width))
    return torch.cartesian_prod(ys, xs).flip(1)


def boxes_around(distances: Tensor) -> Tensor:
    """Each cell's distances to its box's four edges, (B, 4, H, W) in cells, to (B, H × W, 4) xyxy."""
    height, width = distances.shape[2:]
    centres = cell_centres(height, width, distances.device).repeat(1, 2)
    steps = centres.new_tensor([-1 / width, -1 / height, 1 / width, 1 / height])
    return centres + distances.flatten(2).mT * steps


def offsets_in_radii(points: Tensor, boxes: Tensor, min_radius: float) -> Tensor:
    """(..., N, P, 2): where points (P, 2) lie in boxes (..., N, 4), from 0 at a box's centre to ±1 at its edges."""
    starts, ends = boxes[..., None, :2], boxes[..., None, 2:]
    return (points - (starts + ends) / 2) / ((ends - starts) / 2).clamp(min=min_radius)
