"""`field`: DINOv2-small with its last blocks tuned. One pass finds the leaves, names each and names the photo."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from core_models.networks.base import Network, boxes_around, cell_centres
from core_models.networks.dinov2 import PATCH, WIDTH, blocks_of, embed, frozen_dinov2, patch_map
from core_models.networks.outputs import Outputs, offsets_in_radii

TUNED_BLOCKS = 4


class FieldMaps(NamedTuple):
    photo_logits: Tensor  # (B, L), from the class token and the mean patch
    patch_logits: Tensor  # (B, L, h, w)
    quality_logits: Tensor  # (B, h, w): how well each patch's box fits a leaf
    log_distances: Tensor  # (B, 4, h, w): from each patch to its box's edges, in patches
    embedding: Tensor  # (B, 2 × C)
    patches: Tensor  # (B, C, h, w)


class LeafFinder(nn.Module):
    """Dilated convolutions that give every patch one box and that box's quality."""

    def __init__(self, in_channels: int, channels: int = 128) -> None:
        super().__init__()
        self.reduce = nn.Conv2d(in_channels, channels, 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.GroupNorm(8, channels),
                nn.GELU(),
                nn.Conv2d(channels, channels, 3, padding=dilation, dilation=dilation),
            )
            for dilation in (1, 2, 4, 2, 1)
        )
        predict = nn.Conv2d(channels, 5, 1)
        nn.init.zeros_(predict.weight)
        predict.bias = nn.Parameter(torch.tensor([-2.0] + [math.log(3)] * 4))  # few leaves, six patches wide
        self.predict = nn.Sequential(nn.GroupNorm(8, channels), nn.GELU(), predict)

    def forward(self, features: Tensor) -> Tensor:  # (B, C, h, w) to (B, 5, h, w)
        features = self.reduce(features)
        for block in self.blocks:
            features = features + block(features)
        return self.predict(features)


class Field(Network[FieldMaps]):
    def __init__(self, labels: int) -> None:
        super().__init__()
        self.backbone = frozen_dinov2()
        self.backbone.blocks[-TUNED_BLOCKS:].requires_grad_(True)
        self.backbone.norm.requires_grad_(True)
        self.finder = LeafFinder(3 * WIDTH)
        self.name_photo = nn.Linear(2 * WIDTH, labels)
        self.name_patch = nn.Conv2d(WIDTH, labels, 1)
        nn.init.zeros_(self.name_photo.weight)
        nn.init.zeros_(self.name_patch.weight)

    def fix_size(self, size: int) -> None:
        self.backbone.set_input_size((size, size))

    def trunk(self, images: Tensor) -> list[Tensor]:
        """What the last block's attention reads, the tokens themselves, and earlier patches that know edges better."""
        rows, blocks = images.shape[2] // PATCH, self.backbone.blocks
        sixth = blocks[:6](embed(self.backbone, images))
        ninth = blocks[6:9](sixth)
        tokens = blocks[9:11](ninth)
        normed = blocks_of(self.backbone)[11].norm1(tokens)
        early = torch.cat([layer_norm(earlier, earlier.shape[2:]) for earlier in (sixth, ninth)], 2)
        return [patch_map(normed, rows), normed[:, :1], tokens, patch_map(early, rows)]

    def head(self, features: list[Tensor]) -> FieldMaps:
        normed_patches, normed_class_token, tokens, early = features
        last = blocks_of(self.backbone)[11]
        tokens = tokens + last.ls1(last.attn(torch.cat([normed_class_token, normed_patches.flatten(2).mT], 1)))
        tokens = self.backbone.norm(tokens + last.ls2(last.mlp(last.norm2(tokens))))
        patches = patch_map(tokens, early.shape[2])
        embedding = torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1)
        found = self.finder(torch.cat([early, patches], 1))
        maps = self.name_photo(embedding), self.name_patch(patches), found[:, 0], found[:, 1:], embedding, patches
        return FieldMaps(*(tensor.float() for tensor in maps))

    def decode(self, raw: FieldMaps) -> Outputs[Tensor]:
        boxes = boxes_around(raw.log_distances.exp()).clamp(0, 1)
        return Outputs(
            logits=(raw.photo_logits + on_leaves(raw.patch_logits, raw)) / 2,
            embedding=raw.embedding,
            boxes=boxes,
            leafness=raw.quality_logits.flatten(1).sigmoid(),
            box_logits=pool_in_boxes(raw.patch_logits, boxes.detach()),
        )


def on_leaves(maps: Tensor, raw: FieldMaps) -> Tensor:
    """Means of (B, C, h, w), as (B, C). Each patch is weighted by how surely it lies on a leaf."""
    weights = raw.quality_logits.detach().sigmoid()[:, None]
    return (maps * weights).sum((2, 3)) / weights.sum((2, 3))


def pool_in_boxes(maps: Tensor, boxes: Tensor) -> Tensor:
    """Means of (B, C, h, w) in (B, N, 4) boxes, as (B, N, C). Corners count least: they show other leaves."""
    height, width = maps.shape[2:]
    offsets = offsets_in_radii(cell_centres(height, width, maps.device), boxes, 0.5 / width)
    weights = (-2 * offsets.square().sum(-1).square()).softmax(-1)  # (B, N, h × w)
    return weights @ maps.flatten(2).mT
