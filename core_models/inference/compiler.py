"""A program that compiles a model folder's network and its decoding, each for one photo, and prints them as a zip."""

import gc
import sys
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import openvino as ov
import torch
from openvino import opset13 as ops
from openvino.passes import ConstantFolding, Manager
from torch import Tensor, nn
from torch.utils._pytree import tree_flatten, tree_leaves

from core_models.data.archives import zipped
from core_models.inference.card import Card, read_card
from core_models.inference.compiled import hints
from core_models.inference.devices import to_input
from core_models.inference.export import as_onnx
from core_models.inference.int8 import is_linear, quantise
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
    return (_halved(graphs[0]), graphs[1]) if precision == "bf16" else graphs


def _graph(part: Part, inputs: list[Tensor]) -> ov.Model:
    graph = ov.Core().read_model(as_onnx(part, inputs, optimize=False).model_proto.SerializeToString())
    passes = Manager()
    passes.register_pass(ConstantFolding())
    passes.run_passes(graph)
    for node in filter(is_linear, graph.get_ordered_ops()):
        if not node.get_transpose_b():  # or each load would keep a transposed copy of the weights
            rows = node.input_value(1).get_node().data.T.copy()
            node.output(0).replace(ops.matmul(node.input_value(0), rows, node.get_transpose_a(), True).output(0))
    return graph


def _halved(graph: ov.Model) -> ov.Model:
    """With its weights in fp16. They stay in memory beside the coarser bf16 ones that are made from them."""
    with TemporaryDirectory() as folder:
        ov.save_model(graph, file := Path(folder, "graph.xml"), compress_to_fp16=True)
        return ov.Core().read_model(file.read_bytes(), file.with_suffix(".bin").read_bytes())


if __name__ == "__main__":
    gc.disable()  # the exporter makes many objects and little garbage
    sys.stdout.buffer.write(compile_folder(Path(sys.argv[1]), sys.argv[2]))
