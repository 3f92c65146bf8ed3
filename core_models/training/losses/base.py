"""What the losses share."""

import torch
from torch import Tensor, nn
from torchvision.ops import box_area

from core_models.inference.card import Card
from core_models.networks.base import cell_centres
from core_models.networks.outputs import offsets_in_radii
from core_models.training.batches import Batch
from core_models.training.recipe import Recipe

CORE = 0.6  # a cell answers for a box within this share of its radius


class Loss(nn.Module):
    """Called with a network's raw output and the batch, it returns named parts whose sum is the loss."""

    def __init__(self, card: Card, recipe: Recipe) -> None:
        super().__init__()
        self.smoothing = recipe.label_smoothing


def assign_by_centre(batch: Batch, height: int, width: int) -> tuple[Tensor, Tensor]:
    """For each cell, (B, h × w): the box whose centre is nearest in its own radii, and whether it is near enough."""
    centres = cell_centres(height, width, batch.boxes.device)
    offsets = offsets_in_radii(centres, batch.boxes, 0.75 / width / CORE)  # so that the smallest box gets a cell
    nearest, owner = offsets.norm(dim=-1).masked_fill(batch.box_labels[..., None] < 0, torch.inf).min(1)
    return owner, nearest < CORE


def paired_iou(first: Tensor, second: Tensor) -> Tensor:
    """IoU of two (K, 4) sets of boxes, row by row."""
    shared = (first[:, 2:].minimum(second[:, 2:]) - first[:, :2].maximum(second[:, :2])).clamp(min=0).prod(1)
    return shared / (box_area(first) + box_area(second) - shared + 1e-9)


def weighted_mean(losses: Tensor, weights: Tensor) -> Tensor:
    """0 where there is nothing to weigh, as in a batch with no boxes."""
    return (losses * weights).sum() / weights.sum().clamp(min=1)
