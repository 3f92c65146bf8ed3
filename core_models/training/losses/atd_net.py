"""ATD-Net's loss: task-aligned assignment, CIoU, and distribution focal loss with the paper's dynamic boundary."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, one_hot
from torchvision.ops import box_iou, complete_box_iou_loss

from core_models.inference.card import Card
from core_models.networks.atd_net.network import BINS, CellMaps, all_cells, cell_boxes
from core_models.networks.base import cell_centres
from core_models.networks.outputs import offsets_in_radii
from core_models.training.batches import Batch
from core_models.training.losses.base import Loss, assign_by_centre, weighted_mean
from core_models.training.recipe import Recipe

CELLS_PER_BOX = 10
GAMMAS = (0.5, 0.8, 1.1, 1.6, 2.0)


class DynamicBoundary(nn.Module):
    """Distribution focal loss that eases off while the edges are uncertain (DBL, eq. 12 to 15)."""

    mean_entropy: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean_entropy", torch.tensor(0.0))

    def forward(self, log_p: Tensor, target: Tensor) -> Tensor:
        """log P and the target distribution, both (K, 4, BINS), to log P'."""
        if len(log_p):
            entropy = -(log_p.exp() * log_p).sum(-1).detach()  # eq. 12
            gamma = GAMMAS[int(torch.randint(len(GAMMAS), ()))]
            self.mean_entropy.lerp_(((entropy / math.log(BINS)) ** gamma).mean(), 0.01)  # eq. 13 and 14
        return (log_p.exp() * (1 - self.mean_entropy) + self.mean_entropy * target + 1e-9).log()  # eq. 15


class ATDLoss(Loss):
    def __init__(self, card: Card, recipe: Recipe) -> None:
        super().__init__(card, recipe)
        self.auxiliary = recipe.auxiliary
        self.boundary = DynamicBoundary() if card.options.get("dbl", True) else None

    def forward(self, raw: CellMaps, batch: Batch) -> dict[str, Tensor]:
        logits, boxes = all_cells(raw.class_logits), cell_boxes(raw)
        grids = [level.shape[2:] for level in raw.class_logits]
        centres = torch.cat([cell_centres(height, width, logits.device) for height, width in grids])
        cells_across = torch.cat(
            [logits.new_tensor([width, height] * 2).expand(height * width, 4) for height, width in grids]
        )

        owner, quality = assign_by_alignment(logits.sigmoid(), boxes, centres, batch)
        targets = one_hot(batch.box_labels.gather(1, owner).clamp(min=0), logits.shape[2]) * quality[..., None]
        classes = binary_cross_entropy_with_logits(logits[batch.boxed], targets[batch.boxed], reduction="sum")

        positive = quality > 0
        true = batch.boxes.take_along_dim(owner[..., None], 1)
        distances = ((true - centres.repeat(1, 2)).abs() * cells_across)[positive]
        edges = self.edge_loss(all_cells(raw.edge_logits)[positive], distances)
        parts = {
            "classes": 0.5 * classes / quality.sum().clamp(min=1),
            "boxes": 4 * weighted_mean(complete_box_iou_loss(boxes[positive], true[positive]), quality[positive]),
            "edges": weighted_mean(edges, quality[positive]),
        }
        return parts | {"dense": self.name_every_cell(raw, batch)} if self.auxiliary else parts

    def edge_loss(self, logits: Tensor, distances: Tensor) -> Tensor:
        """(K,) from (K, 4, BINS) logits and (K, 4) true distances, each shared between its two nearest bins."""
        bins = torch.arange(BINS, device=logits.device)
        target = (1 - (distances.clamp(max=BINS - 1)[..., None] - bins).abs()).clamp(min=0)
        log_p = logits.log_softmax(-1)
        return -(target * (self.boundary(log_p, target) if self.boundary else log_p)).sum(-1).mean(-1)

    def name_every_cell(self, raw: CellMaps, batch: Batch) -> Tensor:
        """Assignment teaches ten cells a leaf. This teaches the label to all cells at the leaf's core."""
        losses = []
        for level in raw.class_logits:
            owner, core = assign_by_centre(batch, *level.shape[2:])
            labels = batch.box_labels.gather(1, owner).clamp(min=0)
            each = cross_entropy(level.flatten(2), labels, reduction="none", label_smoothing=self.smoothing)
            losses.append(weighted_mean(each, core / core.sum(1, keepdim=True).clamp(min=1)))
        return torch.stack(losses).mean()


@torch.no_grad()
def assign_by_alignment(scores: Tensor, boxes: Tensor, centres: Tensor, batch: Batch) -> tuple[Tensor, Tensor]:
    """Task-aligned assignment (Feng et al. 2021): each cell's true box and target score, both (B, N).

    A true box takes the cells inside it that already name and fit it best. Other cells get the score 0.
    """
    inside = (offsets_in_radii(centres, batch.boxes, 1e-6).abs() < 1).all(-1) & (batch.box_labels[..., None] >= 0)
    iou = box_iou(batch.boxes, boxes).nan_to_num() * inside  # (B, M, N)
    alignment = scores.mT.take_along_dim(batch.box_labels.clamp(min=0)[..., None], 1).sqrt() * iou**6
    chosen = torch.zeros_like(inside).scatter(2, alignment.topk(CELLS_PER_BOX).indices, True)
    owner = (iou * chosen).argmax(1)  # a cell that two boxes want goes to the one that it fits better
    chosen &= one_hot(owner, iou.shape[1]).mT.bool()
    alignment, iou = alignment * chosen, iou * chosen
    quality = alignment / alignment.amax(2, keepdim=True).clamp(min=1e-30) * iou.amax(2, keepdim=True)
    return owner, quality.amax(1)
