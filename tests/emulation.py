"""The rounding of the bf16 and int8 paths, on a CPU that has neither. It shows their answers, not their speed."""

from dataclasses import replace

import openvino as ov
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_map_only

from core_models.inference.compiler import graphs_of
from core_models.inference.devices import to_input
from core_models.inference.registry import model_folder
from core_models.inference.weights import load_network
from core_models.networks.outputs import Outputs

NO_INTEGER_KERNELS = {"INFERENCE_PRECISION_HINT": "f32", "LP_TRANSFORMS_MODE": "NO"}


class Rounding(TorchFunctionMode):
    """bf16 for the operands of products, sums and layer norms. Batch norms and activations are fused, so not there."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        if function.__name__.strip("_") in ("conv2d", "linear", "matmul", "add", "layer_norm"):
            args = (*tree_map_only(torch.Tensor, lambda tensor: tensor.bfloat16().float(), args[:2]), *args[2:])
        return function(*args, **kwargs or {})


def in_bf16(model):
    network = model.network

    def run(pixels):
        images = to_input(pixels, model.card.preprocessing, network.device)
        with Rounding():
            raw = network.head(features := network.trunk(images))
        return [each.numpy() for each in features], Outputs(*(each.numpy() for each in network.decode(raw)))

    run.for_many = run
    return replace(model, runner=run)


def in_int8(model):
    graphs = graphs_of(load_network(model_folder(model.name), model.card).requires_grad_(False), model.card, "int8")
    network, decoding = (ov.compile_model(graph, "CPU", NO_INTEGER_KERNELS) for graph in graphs)

    def run(pixels):
        arrays, raw = network.create_infer_request().infer(pixels).to_tuple(), len(decoding.inputs)
        return arrays[:-raw], Outputs(*decoding.create_infer_request().infer(arrays[-raw:]).to_tuple())

    run.for_many = run
    return replace(model, runner=run)
