"""Choose how a stored model runs. A model that is already compiled runs without torch."""

import sys
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from core_models.inference.card import Card
from core_models.inference.compiled import Compiled, NotCompilable
from core_models.inference.cpu import may_have_gpu
from core_models.inference.look import Runner
from core_models.inference.registry import network_entry

if TYPE_CHECKING:
    from core_models.networks.base import Network


def best_runner(folder: Path, card: Card, device: str | None) -> Runner:
    where = _found(device)

    @cache
    def network() -> Network:
        from core_models.inference.weights import load_network

        return load_network(folder, card).requires_grad_(False).to(where)

    if where == "cpu":
        try:
            return Compiled.of(folder, card, network)
        except NotCompilable as error:  # any of timm's networks can be trained, and not all can be exported
            print(f"{card.network} cannot be compiled, so it runs more slowly: {error}", file=sys.stderr)
    from core_models.inference.eager import Eager

    return Eager(network(), card.preprocessing, may_round="bf16" in network_entry(card.network).precisions)


def _found(device: str | None) -> str:
    if device == "cpu" or not (device or may_have_gpu()):
        return "cpu"
    from core_models.inference.devices import find_device

    return str(find_device(device))
