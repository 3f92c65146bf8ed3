"""Run a graph's large linear layers in 8-bit integers. Each token has its own range, so nothing is calibrated."""

import math

import numpy as np
import openvino as ov
from openvino import opset13 as ops
from scipy.linalg import hadamard

MIN_WEIGHTS = 2**16  # a smaller layer gains less than its rounding costs
EXACT_LAYERS = 4  # a transformer's first block, whose rounding does as much harm as that of six later ones
MIXED = 32


def quantise(graph: ov.Model) -> None:
    """Only for a CPU with VNNI: on others, the sums of such products overflow. Weights are (outputs, inputs)."""
    layers = [(node, node.input_value(1).get_node().data) for node in filter(is_linear, graph.get_ordered_ops())]
    for node, weight in [layer for layer in layers if layer[1].size >= MIN_WEIGHTS][EXACT_LAYERS:]:
        node.output(0).replace(_linear(*_mixed(node.input_value(0), weight)).output(0))


def is_linear(node: ov.Node) -> bool:
    if node.get_type_name() != "MatMul":
        return False
    weight = node.input_value(1).get_node()
    return weight.get_type_name() == "Constant" and weight.data.ndim == 2


def _mixed(inputs: ov.Output, weight: np.ndarray) -> tuple[ov.Output, np.ndarray]:
    """The same product, with each few channels rotated together, so that no outlier sets a token's or a row's range."""
    rotation = (hadamard(side := math.gcd(MIXED, weight.shape[1])) / side**0.5).astype(np.float32)
    rotated = ops.matmul(ops.reshape(inputs, np.array([-1, side]), False), rotation, False, False)
    weight = (weight.reshape(-1, side) @ rotation).reshape(weight.shape)
    return ops.reshape(rotated, np.array(inputs.shape), False).output(0), weight


def _linear(inputs: ov.Output, weight: np.ndarray) -> ov.Node:
    """(..., C) by (D, C) to (..., D). It runs as a 1×1 convolution, for which OpenVINO has the quicker kernels."""
    weight_step = np.abs(weight).max(1, keepdims=True).clip(1e-12) / 127
    whole = (weight / weight_step).round()
    kernel = ops.multiply(ops.convert(whole.astype(np.int8)[..., None, None], "f32"), weight_step[..., None, None])

    low, high = (extreme(inputs, np.array([-1]), True) for extreme in (ops.reduce_min, ops.reduce_max))
    step = ops.maximum(ops.divide(ops.subtract(high, low), np.float32(255)), np.float32(1e-9))
    scaled = ops.multiply(ops.subtract(inputs, low), ops.divide(np.float32(1), step))
    row = ops.transpose(ops.reshape(scaled, np.array([1, 1, -1, weight.shape[1]]), False), np.array([0, 3, 1, 2]))
    as_bytes = ops.fake_quantize(row, *map(np.float32, (0, 255, 0, 255)), levels=256)

    product = ops.transpose(ops.convolution(as_bytes, kernel, [1, 1], [0, 0], [0, 0], [1, 1]), np.array([0, 2, 3, 1]))
    product = ops.reshape(product, np.array([*list(inputs.shape)[:-1], -1]), False)
    return ops.add(ops.multiply(product, step), ops.multiply(low, (whole * weight_step).sum(1)))
