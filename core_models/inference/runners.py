"""Choose how a stored model runs."""

import sys
from functools import cache
from pathlib import Path

import torch

from core_models.inference.card import Card
from core_models.inference.compiled import Compiled, NotCompilable
from core_models.inference.look import Eager, Runner
from core_models.networks.base import Network


def best_runner(folder: Path, card: Card, device: torch.device) -> Runner:
    @cache
    def network() -> Network:
        from core_models.inference.weights import load_network  # a compiled model may never need the hub's client

        return load_network(folder, card).requires_grad_(False).to(device)

    if device.type == "cpu":
        try:
            return Compiled.of(folder, card, network)
        except NotCompilable as error:  # any of timm's networks can be trained, and not all can be exported
            print(f"{card.network} cannot be compiled, so it runs more slowly: {error}", file=sys.stderr)
    return Eager(network(), card.preprocessing)
