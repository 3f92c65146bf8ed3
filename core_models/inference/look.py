"""One pass of a network over one photo."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from core_models.data.photos import Photo
from core_models.inference.card import Preprocessing
from core_models.inference.devices import has_fast_bf16, to_input
from core_models.networks.base import Network, Outputs


@dataclass(frozen=True)
class Look:
    """All that verdicts and heatmaps need, so that neither runs the trunk again."""

    full_size: tuple[int, int]
    pixels: np.ndarray  # (size, size, 3), as the network saw them
    features: list[Tensor]  # the trunk's output, as a batch of one
    outputs: Outputs  # on the CPU, without the batch dimension


class Runner(Protocol):
    """A way to run a network. Threads may share one."""

    @property
    def network(self) -> Network: ...

    @property
    def device(self) -> torch.device: ...

    @property
    def precision(self) -> str:
        """Of the trunk, which is most of the work. The head is in fp32, for exact boxes and smooth gradients."""

    @property
    def for_many(self) -> Runner:
        """The same, set up for photos from several threads at once."""

    def __call__(self, pixels: np.ndarray) -> tuple[list[Tensor], Outputs]:
        """Bytes (B, size, size, 3) to the trunk's features and the outputs."""


@dataclass(frozen=True)
class Eager:
    """Plain torch, on any device."""

    network: Network
    preprocessing: Preprocessing
    may_round: bool = True  # to bf16, where that is quicker

    @property
    def device(self) -> torch.device:
        return next(self.network.parameters()).device

    @property
    def precision(self) -> str:
        return "bf16" if self.may_round and has_fast_bf16(self.device) else "fp32"

    @property
    def for_many(self) -> Runner:
        return self

    @torch.no_grad()
    def __call__(self, pixels: np.ndarray) -> tuple[list[Tensor], Outputs]:
        images = to_input(pixels, self.preprocessing, self.device)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bf16"):
            features = [tensor.float() for tensor in self.network.trunk(images)]
        return features, self.network.decode(self.network.head(features))


def look_at(photo: Photo, runner: Runner, size: int) -> Look:
    pixels = photo.square(size)
    features, outputs = runner(np.stack([pixels]))
    return Look(photo.full_size, pixels, features, Outputs(*(tensor[0].float().cpu() for tensor in outputs)))
