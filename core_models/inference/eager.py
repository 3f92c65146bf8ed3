"""The runner in plain torch: for a GPU, and for a network that is being trained."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from core_models.inference.card import Preprocessing
from core_models.inference.devices import has_fast_bf16, to_input
from core_models.networks.base import Network
from core_models.networks.outputs import Outputs


@dataclass(frozen=True)
class Eager:
    network: Network
    preprocessing: Preprocessing
    may_round: bool = True  # the trunk to bf16, where that is quicker

    @property
    def device(self) -> str:
        return str(self.network.device)

    @property
    def precision(self) -> str:
        return "bf16" if self.may_round and has_fast_bf16(self.network.device) else "fp32"

    @property
    def for_many(self) -> Self:
        return self

    @torch.no_grad()
    def __call__(self, pixels: np.ndarray) -> tuple[list[np.ndarray], Outputs[np.ndarray]]:
        device = self.network.device
        images = to_input(pixels, self.preprocessing, device)
        with torch.autocast(device.type, torch.bfloat16, enabled=self.precision == "bf16"):
            features = [tensor.float() for tensor in self.network.trunk(images)]
        outputs = self.network.decode(self.network.head(features))
        return list(map(_on_host, features)), Outputs(*map(_on_host, outputs))


def _on_host(tensor: Tensor) -> np.ndarray:
    return tensor.float().numpy(force=True)
