"""What every network offers to diagnosis, heatmaps and training."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from core_models.networks.outputs import Outputs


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
    def decode(self, raw: Raw) -> Outputs[Tensor]:
        """The head's result in the form that all networks share."""

    def forward(self, images: Tensor) -> Raw:
        return self.head(self.trunk(images))

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def as_tensors(self, features: list[np.ndarray]) -> list[Tensor]:
        """Kept features, for `head` or `inner_maps`."""
        return [torch.as_tensor(array, device=self.device) for array in features]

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

    def decode(self, raw: PhotoLogits) -> Outputs[Tensor]:
        no_boxes = raw.logits[:, None][:, :0]  # (B, 0, L)
        boxes = no_boxes.new_zeros(no_boxes.shape[0], 0, 4)  # `len` would fix the batch size in an export
        return Outputs(raw.logits, raw.embedding, boxes, no_boxes.sum(2), no_boxes)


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
