"""A program that compiles a model folder's network and its decoding, each for one photo, and prints them as a zip."""

import sys
from collections.abc import Callable
from pathlib import Path

import openvino as ov
import torch
from openvino.passes import ConstantFolding, Manager
from torch import Tensor, nn
from torch.utils._pytree import tree_flatten, tree_leaves

from core_models.data.archives import zipped
from core_models.inference.card import Card, read_card
from core_models.inference.compiled import hints
from core_models.inference.devices import to_input
from core_models.inference.export import as_onnx
from core_models.inference.int8 import quantise
from core_models.inference.weights import load_network
from core_models.networks.base import Network


class Part(nn.Module):
    def __init__(self, network: Network, run: Callable[..., object]) -> None:
        super().__init__()
        self.network, self.run = network, run

    def forward(self, *inputs: Tensor) -> list[Tensor]:
        return tree_leaves(self.run(self.network, *inputs))


def compile_folder(folder: Path, precision: str) -> bytes:
    card = read_card(folder)
    graphs = graphs_of(load_network(folder, card).requires_grad_(False), card, precision)
    return zipped(
        (part, ov.Core().compile_model(graph, "CPU", hint).export_model().getvalue())
        for graph, (part, hint) in zip(graphs, hints(precision).items(), strict=True)
    )


def graphs_of(network: Network, card: Card, precision: str) -> tuple[ov.Model, ov.Model]:
    """Bytes (1, size, size, 3) to the trunk's features and the head's tensors, and those tensors to `Outputs`."""
    network.fix_size(size := card.preprocessing.size)

    def trunk_and_head(network: Network, pixels: Tensor) -> tuple[list[Tensor], object]:
        features = network.trunk(to_input(pixels, card.preprocessing, pixels.device))
        return features, network.head(features)

    pixels = torch.zeros(1, size, size, 3, dtype=torch.uint8)
    raw, layout = tree_flatten(trunk_and_head(network, pixels)[1])
    decoding = Part(network, lambda network, *raw: network.decode(layout.unflatten(raw)))
    graphs = _graph(Part(network, trunk_and_head), [pixels]), _graph(decoding, [each.contiguous() for each in raw])
    if precision == "int8":
        quantise(graphs[0])
    return graphs


def _graph(part: Part, inputs: list[Tensor]) -> ov.Model:
    graph = ov.Core().read_model(as_onnx(part, inputs, optimize=False).model_proto.SerializeToString())
    passes = Manager()
    passes.register_pass(ConstantFolding())
    passes.run_passes(graph)
    return graph


if __name__ == "__main__":
    sys.stdout.buffer.write(compile_folder(Path(sys.argv[1]), sys.argv[2]))
