"""ConvTransNet: convolutions for local texture and light attention for the whole leaf. Equations are the paper's."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from core_models.networks.base import Classifier, PhotoLogits

HEADS = (1, 2, 4, 8)
REDUCTIONS = (8, 4, 2, 1)
PROJECTION = 1280


def channels_first(features: Tensor) -> Tensor:
    """(B, H, W, C) to (B, C, H, W). By way of three axes, or OpenVINO would reorder the memory at every layer."""
    return features.flatten(1, 2).mT.unflatten(2, features.shape[1:3])


def channels_last(features: Tensor) -> Tensor:
    return features.flatten(2).mT.unflatten(1, features.shape[2:])


class LocalPerceptionUnit(nn.Module):
    """Depthwise 3×3 with a shortcut; stands in for position encoding (eq. 1, and F in eq. 5)."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.depthwise = nn.Conv2d(channels, channels, 3, padding=1, groups=channels)

    def forward(self, features: Tensor) -> Tensor:  # (B, H, W, C)
        return features + channels_last(self.depthwise(channels_first(features)))


class Reduction(nn.Module):
    """Depthwise k×k with stride k. As a weighted sum over tiles it trains far faster than as a convolution."""

    def __init__(self, channels: int, k: int) -> None:
        super().__init__()
        self.kernel = nn.Parameter(torch.full((k, k, channels), 1 / k**2))

    def forward(self, features: Tensor) -> Tensor:  # (B, H, W, C) to (B, H / k, W / k, C)
        k = len(self.kernel)
        tiles = features.unflatten(2, (-1, k)).unflatten(1, (-1, k)).flatten(0, 1)  # OpenVINO is slow on six axes
        return (tiles * self.kernel[:, None]).sum((1, 3)).unflatten(0, (features.shape[0], -1))


class PositionBias(nn.Module):
    """The learned bias B of eq. 2, from each position to each reduced one, resized bicubically to any input."""

    def __init__(self, heads: int, side: int, reduction: int) -> None:
        super().__init__()
        self.side, self.reduction = side, reduction
        self.bias = nn.Parameter(0.02 * torch.randn(heads, side**2, (side // reduction) ** 2))

    def forward(self, height: int, width: int) -> Tensor:  # (heads, H × W, H × W / k²)
        bias: Tensor = self.bias
        for k in (self.reduction, 1):  # the keys' grid, then the queries'
            grids = bias.unflatten(2, (self.side // k, -1))
            bias = interpolate(grids, (height // k, width // k), mode="bicubic").flatten(2).mT
        return bias


class LightweightAttention(nn.Module):
    """Multi-head self-attention whose keys and values are k times coarser (LMHSA, eq. 2)."""

    def __init__(self, channels: int, heads: int, reduction: int) -> None:
        super().__init__()
        self.heads = heads
        self.reduce = Reduction(channels, reduction) if reduction > 1 else nn.Identity()
        self.query, self.key, self.value, self.project = (nn.Linear(channels, channels) for _ in range(4))

    def forward(self, features: Tensor, bias: Tensor) -> Tensor:  # (B, H, W, C)
        coarse = self.reduce(features)
        query, key, value = (
            tokens.flatten(1, 2).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for tokens in (self.query(features), self.key(coarse), self.value(coarse))
        )
        weights = (query @ key.mT * query.shape[-1] ** -0.5 + bias).softmax(-1)
        return self.project((weights @ value).transpose(1, 2).reshape(features.shape))


class InvertedResidualFeedForward(nn.Module):
    """Expand, depthwise 3×3 with a shortcut, project and normalise (IRFFN, eq. 4 and 5)."""

    def __init__(self, channels: int, expansion: float) -> None:
        super().__init__()
        hidden = int(channels * expansion)
        self.expand = nn.Sequential(nn.Linear(channels, hidden), nn.GELU())
        self.perceive = LocalPerceptionUnit(hidden)
        self.project = nn.Linear(hidden, channels, bias=False)
        self.norm = nn.BatchNorm1d(channels)

    def forward(self, features: Tensor) -> Tensor:  # (B, H, W, C)
        projected = self.project(self.perceive(self.expand(features)))
        return self.norm(projected.flatten(0, 2)).view_as(features)


class Block(nn.Module):
    def __init__(self, channels: int, heads: int, reduction: int, expansion: float) -> None:
        super().__init__()
        self.perceive = LocalPerceptionUnit(channels)
        self.attention_norm, self.feed_forward_norm = nn.LayerNorm(channels), nn.LayerNorm(channels)
        self.attention = LightweightAttention(channels, heads, reduction)
        self.feed_forward = InvertedResidualFeedForward(channels, expansion)
        for last_layer in (self.perceive.depthwise, self.attention.project, self.feed_forward.norm):
            for parameter in last_layer.parameters():
                nn.init.zeros_(parameter)  # the block starts as the identity, so it can join a run at any step

    def forward(self, x: Tensor, bias: Tensor) -> Tensor:
        y = self.perceive(x)  # eq. 6
        z = self.attention(self.attention_norm(y), bias) + y  # eq. 7
        return self.feed_forward(self.feed_forward_norm(z)) + z  # eq. 8


class Stage(nn.Module):
    """A patch embedding that halves the map, blocks that share one position bias, and a norm."""

    def __init__(
        self, in_channels: int, channels: int, depth: int, heads: int, reduction: int, expansion: float, side: int
    ) -> None:
        super().__init__()
        self.embed, self.norm = nn.Conv2d(in_channels, channels, 2, 2), nn.LayerNorm(channels)
        self.position = PositionBias(heads, side, reduction)
        self.blocks = nn.ModuleList(Block(channels, heads, reduction, expansion) for _ in range(depth))
        self.awake = depth

    def forward(self, features: Tensor) -> Tensor:  # (B, C, H, W)
        features = channels_last(self.embed(features))
        bias = self.position(*features.shape[1:3]).to(features.dtype)
        for block in self.blocks[: self.awake]:
            features = block(features, bias)
        return channels_first(self.norm(features))


class ConvTransNet(Classifier):
    """Table 2. The trunk ends with stage 3, whose map is fine enough for Grad-CAM."""

    def __init__(
        self, labels: int, stem: int, widths: Sequence[int], depths: Sequence[int], expansion: float, size: int
    ) -> None:
        super().__init__()
        self.stem = nn.Sequential()
        for channels, stride in ((3, 2), (stem, 1), (stem, 1)):
            self.stem.extend([nn.Conv2d(channels, stem, 3, stride, 1, bias=False), nn.BatchNorm2d(stem), nn.GELU()])
        shapes = zip((stem, *widths[:-1]), widths, depths, HEADS, REDUCTIONS, strict=True)
        self.stages = nn.Sequential(*(Stage(*shape, expansion, size // 4 >> i) for i, shape in enumerate(shapes)))
        self.project = nn.Sequential(nn.Linear(widths[-1], PROJECTION), nn.GELU())
        self.classify = nn.Linear(PROJECTION, labels)

    def wake(self, share: float) -> None:
        for stage in self.modules():
            if isinstance(stage, Stage):
                stage.awake = math.ceil(share * len(stage.blocks))

    def trunk(self, images: Tensor) -> list[Tensor]:
        return [self.stages[:3](self.stem(images))]

    def head(self, features: list[Tensor]) -> PhotoLogits:
        embedding = self.stages[3](features[0]).mean((2, 3))
        return PhotoLogits(self.classify(self.project(embedding)).float(), embedding.float())


def tiny(labels: int) -> ConvTransNet:
    return ConvTransNet(labels, 16, (46, 92, 184, 368), (2, 2, 10, 2), 3.6, 160)


def extra_small(labels: int) -> ConvTransNet:
    return ConvTransNet(labels, 16, (52, 104, 208, 416), (3, 3, 12, 3), 3.8, 192)


def small(labels: int) -> ConvTransNet:
    return ConvTransNet(labels, 32, (64, 128, 256, 512), (3, 3, 16, 3), 4, 224)


def base(labels: int) -> ConvTransNet:
    return ConvTransNet(labels, 38, (76, 152, 304, 608), (4, 4, 20, 4), 4, 256)
