"""Backbone, path-aggregation neck and decoupled anchor-free head."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, logsigmoid

from core_models.networks.atd_net.blocks import SPPF, ADown, C3k2, Conv
from core_models.networks.atd_net.texture import TextureAttention
from core_models.networks.base import Network, boxes_around, boxes_vote
from core_models.networks.outputs import Outputs

BINS = 16  # a box's edge is a distribution over 0 to 15 cells from its cell


class CellMaps(NamedTuple):
    """A map for each of the strides 8, 16 and 32."""

    class_logits: list[Tensor]  # (B, L, h, w)
    edge_logits: list[Tensor]  # (B, 4, BINS, h, w), already divided by the temperature
    embedding: Tensor


class Neck(nn.Module):
    """Meaning flows down to the fine maps, then detail flows back up."""

    def __init__(self, adown: bool) -> None:
        super().__init__()
        self.down_to_4, self.down_to_3 = C3k2(384, 128, 64), C3k2(256, 64, 32)
        self.halve_3, self.up_to_4 = Conv(64, 64, 3, 2), C3k2(192, 128, 64)
        self.halve_4 = ADown(128) if adown else Conv(128, 128, 3, 2)
        self.up_to_5 = C3k2(384, 256, 128, deep=True)

    def forward(self, p3: Tensor, p4: Tensor, p5: Tensor) -> list[Tensor]:
        p4 = self.down_to_4(torch.cat([interpolate(p5, scale_factor=2), p4], 1))
        p3 = self.down_to_3(torch.cat([interpolate(p4, scale_factor=2), p3], 1))
        p4 = self.up_to_4(torch.cat([self.halve_3(p3), p4], 1))
        return [p3, p4, self.up_to_5(torch.cat([self.halve_4(p4), p5], 1))]


class LevelHead(nn.Module):
    def __init__(self, channels: int, labels: int) -> None:
        super().__init__()
        self.edges = nn.Sequential(Conv(channels, 64, 3), Conv(64, 64, 3), nn.Conv2d(64, 4 * BINS, 1))
        classify = nn.Conv2d(64, labels, 1)
        classify.bias = nn.Parameter(torch.full((labels,), -7.0))  # nearly every cell is background
        self.classes = nn.Sequential(
            *(Conv(channels, channels, 3, groups=channels), Conv(channels, 64)),
            *(Conv(64, 64, 3, groups=64), Conv(64, 64)),
            classify,
        )

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        return self.classes(features).float(), self.edges(features).float().unflatten(1, (4, BINS))


class ATDNet(Network[CellMaps]):
    cam_features = (1, 2)

    def __init__(self, labels: int, adown: bool = True, gabor: bool = True, dbl: bool = True) -> None:
        super().__init__()
        self.to_3 = nn.Sequential(
            Conv(3, 16, 3, 2), Conv(16, 32, 3, 2), C3k2(32, 64, 16), Conv(64, 64, 3, 2), C3k2(64, 128, 32)
        )
        self.to_4 = nn.Sequential(Conv(128, 128, 3, 2), C3k2(128, 128, 64, deep=True))
        self.to_5 = nn.Sequential(Conv(128, 256, 3, 2), C3k2(256, 256, 128, deep=True), SPPF(256))
        self.attention = TextureAttention(256, gabor)
        self.neck = Neck(adown)
        self.heads = nn.ModuleList(LevelHead(channels, labels) for channels in (64, 128, 256))
        self.sharpness = nn.Parameter(torch.tensor(1 / BINS)) if dbl else 1  # 1 / T of eq. 11, learned from T = 16

    def trunk(self, images: Tensor) -> list[Tensor]:
        """The backbone's three maps, and the last one as it was before attention."""
        p3 = self.to_3(images)
        p4 = self.to_4(p3)
        pooled = self.to_5(p4)
        return [p3, p4, self.attention(pooled), pooled]

    def head(self, features: list[Tensor]) -> CellMaps:
        classes, edges = zip(
            *(head(level) for head, level in zip(self.heads, self.neck(*features[:3]), strict=True)), strict=True
        )
        embedding = torch.cat([level.mean((2, 3)) for level in features[1:3]], 1).float()
        prior = -0.4 * torch.arange(BINS, device=embedding.device)[:, None, None]  # boxes start four cells wide
        return CellMaps(list(classes), [level * self.sharpness + prior for level in edges], embedding)

    def decode(self, raw: CellMaps) -> Outputs[Tensor]:
        boxes = cell_boxes(raw).clamp(0, 1)
        log_scores = logsigmoid(all_cells(raw.class_logits))
        leafness = log_scores.exp().sum(-1).clamp(max=1)
        return Outputs(boxes_vote(boxes, leafness, log_scores), raw.embedding, boxes, leafness, log_scores)

    def inner_maps(self, features: list[Tensor]) -> dict[str, Tensor]:
        return self.attention.inner_maps(features[3]) | {"Principal components of the features": features[0]}


def all_cells(levels: list[Tensor]) -> Tensor:
    """Maps (B, ..., h, w) of all levels to (B, N, ...)."""
    return torch.cat([level.flatten(-2) for level in levels], -1).movedim(-1, 1)


def cell_boxes(raw: CellMaps) -> Tensor:
    """(B, N, 4): each edge lies at the mean of its distribution."""
    bins = torch.arange(BINS, device=raw.embedding.device)[:, None, None]
    return torch.cat([boxes_around((level.softmax(2) * bins).sum(2)) for level in raw.edge_logits], 1)
