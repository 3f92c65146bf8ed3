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
    """Every input of every operation in bf16. OpenVINO fuses many, and so rounds less often."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        rounded = tree_map_only(torch.Tensor, lambda t: t.bfloat16().float() if t.is_floating_point() else t, args)
        return function(*rounded, **kwargs or {})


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
