"""TomFormer: patches joined with CNN features, 20 object queries, and an encoder with no decoder."""

from typing import NamedTuple, cast

import torch
from timm.layers import build_sincos2d_pos_embed
from torch import Tensor, nn
from torch.nn.functional import interpolate
from torchvision.ops import box_convert

from core_models.networks import dinov2
from core_models.networks.base import Network, boxes_vote, cell_centres
from core_models.networks.outputs import Outputs

WIDTH = 128
CNN_WIDTH = 32
DEPTH = 6
HALF = DEPTH // 2
HEADS = 4
GRID = 16  # of the position embedding: 224 px in patches of 14
QUERIES = 20
QUERY_GRID = (4, 5)  # the queries start spread over the photo
SLOPES = (2.0, 5.0, 10.0, 20.0)  # each head's penalty for attending a photo's width away


class QuerySets(NamedTuple):
    """The queries' answers after each of the last S layers. Only training reads any but the last."""

    logits: Tensor  # (B, S, 20, L + 1); the last class is "no leaf"
    boxes: Tensor  # (B, S, 20, 4), xyxy in shares of the photo
    patches: Tensor  # (B, WIDTH, h, w), half-way through the encoder
    embedding: Tensor


class EncoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, hidden: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm, self.mlp_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.project = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mlp = nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, width))
        query, key, _ = self.qkv.weight.detach().chunk(3)
        key.copy_(query)  # so that a token starts by attending to its like (Trockman and Kolter 2023)

    def attend(self, tokens: Tensor, bias: Tensor | float) -> Tensor:
        query, key, value = self.qkv(tokens).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        weights = (query * query.shape[-1] ** -0.5 @ key.mT).add_(bias).softmax(-1)
        return self.project((weights @ value).transpose(1, 2).flatten(2))

    def forward(self, tokens: Tensor, bias: Tensor | float = 0, normed: Tensor | None = None) -> Tensor:  # (B, N, C)
        """`normed` stands in for the first norm's result, where the trunk has already computed it."""
        tokens = self.attend(self.attention_norm(tokens) if normed is None else normed, bias) + tokens  # eq. 2
        return self.mlp(self.mlp_norm(tokens)) + tokens  # eq. 3


def nearness(patches: Tensor) -> Tensor:
    """(HEADS, N, N): an attention bias that falls with the distance between two tokens (Press et al. 2022)."""
    height, width = patches.shape[2:]
    places = torch.cat([cell_centres(height, width, patches.device), cell_centres(*QUERY_GRID, patches.device)])
    distances = (places[:, None] - places).norm(dim=-1)
    return -places.new_tensor(SLOPES)[:, None, None] * distances


def feed_forward(outputs: int) -> nn.Sequential:
    """Two hidden layers with ReLU (section III-C)."""
    return nn.Sequential(
        nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, outputs)
    )


class TomFormer(Network[QuerySets]):
    """With `pretrained`, frozen DINOv2 makes the patch embeddings. Without, one linear projection does."""

    def __init__(self, labels: int, pretrained: bool) -> None:
        super().__init__()
        self.backbone = dinov2.frozen_dinov2() if pretrained else None
        patch_width = WIDTH - CNN_WIDTH
        self.embed = (
            nn.Conv2d(2 * dinov2.WIDTH, patch_width, 1)
            if pretrained
            else nn.Conv2d(3, patch_width, dinov2.PATCH, dinov2.PATCH)
        )
        self.cnn = nn.Sequential(
            *(nn.Conv2d(3, 24, 3, 2, 1), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(24, 48, 3, 1, 1), nn.MaxPool2d(2), nn.ReLU()),
            nn.Conv2d(48, CNN_WIDTH, 3, 1, 1),
        )
        positions = build_sincos2d_pos_embed([GRID, GRID], WIDTH, temperature=32).T.reshape(1, WIDTH, GRID, GRID)
        self.positions = nn.Parameter(positions.contiguous())
        self.queries = nn.Parameter(interpolate(positions, QUERY_GRID, mode="bilinear")[0].flatten(1).T.contiguous())
        centres = cell_centres(*QUERY_GRID, positions.device)
        self.anchors = nn.Parameter(torch.cat([centres, torch.full_like(centres, 0.35)], 1).logit())
        self.encoder = nn.ModuleList(EncoderLayer(WIDTH, HEADS, 448) for _ in range(DEPTH))
        self.norm = nn.LayerNorm(WIDTH)
        self.classify, self.locate = feed_forward(labels + 1), feed_forward(4)

    def fix_size(self, size: int) -> None:
        if self.backbone:
            self.backbone.set_input_size((size, size))

    def join(self, images: Tensor) -> Tensor:
        """x_PE+CNN with its position embedding, as a map."""
        patches = images
        if self.backbone:
            tokens = self.backbone(images)
            with_context = torch.cat([tokens, tokens[:, :1].expand_as(tokens)], 2)
            patches = dinov2.patch_map(with_context, images.shape[2] // dinov2.PATCH)
        patches = self.embed(patches)
        grid = list(patches.shape[2:])
        joined = torch.cat([patches, interpolate(self.cnn(images), grid, mode="bilinear")], 1)
        return joined + interpolate(self.positions, grid, mode="bicubic")

    def trunk(self, images: Tensor) -> list[Tensor]:
        """Half of the encoder: the patches and the queries as the next attention reads them, and all tokens."""
        joined = self.join(images)
        tokens = torch.cat([joined.flatten(2).mT, self.queries.expand(joined.shape[0], -1, -1)], 1)  # eq. 1
        bias = nearness(joined)
        for layer in self.encoder[:HALF]:
            tokens = layer(tokens, bias)
        normed = cast(EncoderLayer, self.encoder[HALF]).attention_norm(tokens)
        return [normed[:, :-QUERIES].mT.unflatten(2, joined.shape[2:]), normed[:, -QUERIES:], tokens]

    def head(self, features: list[Tensor]) -> QuerySets:
        patches, queries, tokens = features
        bias = nearness(patches)
        states = [self.encoder[HALF](tokens, bias, torch.cat([patches.flatten(2).mT, queries], 1))]
        for layer in self.encoder[HALF + 1 :]:
            states.append(layer(states[-1], bias))
        queries = self.norm(torch.stack([state[:, -QUERIES:] for state in states], 1))
        boxes = box_convert((self.locate(queries).float() + self.anchors).sigmoid(), "cxcywh", "xyxy")
        return QuerySets(self.classify(queries).float(), boxes, patches.float(), patches.mean((2, 3)).float())

    def decode(self, raw: QuerySets) -> Outputs[Tensor]:
        logits, boxes = raw.logits[:, -1], raw.boxes[:, -1].clamp(0, 1)
        leafness = 1 - logits.softmax(-1)[..., -1]
        return Outputs(boxes_vote(boxes, leafness, logits[..., :-1]), raw.embedding, boxes, leafness, logits[..., :-1])


def on_dinov2(labels: int) -> TomFormer:
    return TomFormer(labels, pretrained=True)


def from_scratch(labels: int) -> TomFormer:
    return TomFormer(labels, pretrained=False)
