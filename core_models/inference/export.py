"""A model as one ONNX file, for programs that have no torch."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from core_models.files import write_whole
from core_models.inference.card import Card
from core_models.inference.devices import to_input
from core_models.inference.familiarity import Familiarity
from core_models.inference.verdict import health_agrees, shows_leaf, sure_enough
from core_models.networks.base import Network

PHOTO_OUTPUTS, BOX_OUTPUTS = ["probabilities", "shows_leaf"], ["boxes", "leafness", "box_probabilities"]


class FromPixels(nn.Module):
    """Bytes (B, size, size, 3) to the calibrated outputs."""

    def __init__(self, network: Network, card: Card, familiarity: Familiarity | None) -> None:
        super().__init__()
        self.network, self.card = network, card
        parts = vars(familiarity).items() if familiarity else ()
        self.familiarity = familiarity and Familiarity(**{k: torch.tensor(v) for k, v in parts if v is not None})

    def forward(self, pixels: Tensor) -> list[Tensor]:
        calibration = self.card.calibration
        outputs = self.network.decode(self.network(to_input(pixels, self.card.preprocessing, pixels.device)))
        photo, leaves = ((each / calibration.temperature).softmax(-1) for each in (outputs.logits, outputs.box_logits))
        boxes = [outputs.boxes, outputs.leafness, leaves] if outputs.boxes.shape[1] else []
        leaf = shows_leaf(outputs.embedding, calibration)
        sure = sure_enough(photo, outputs.embedding, self.card, self.familiarity)
        if self.familiarity:
            sure = sure & health_agrees(outputs.embedding, self.card, self.familiarity)
        return [photo, leaf, *boxes, leaf & sure.gather(1, photo.argmax(1, keepdim=True))[:, 0]]


def as_onnx(module: nn.Module, inputs: Sequence[Tensor], **options: Any) -> torch.onnx.ONNXProgram:
    program = torch.onnx.export(module.eval(), tuple(inputs), verbose=False, **options)
    assert program
    return program


def export_onnx(network: Network, card: Card, familiarity: Familiarity | None, file: Path) -> None:
    """The network is left fixed at the card's input size."""
    network.fix_size(size := card.preprocessing.size)
    module, pixels = FromPixels(network, card, familiarity), torch.zeros(2, size, size, 3, dtype=torch.uint8)
    program = as_onnx(
        module,
        [pixels],
        input_names=["pixels"],
        output_names=[*(PHOTO_OUTPUTS + BOX_OUTPUTS)[: len(module(pixels)) - 1], "sure"],
        dynamic_shapes=({0: "photos"},),
    )
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with this machine's paths
    about = card.model_dump(mode="json", include={"labels", "lab_only", "preprocessing", "data"})
    about["min_probability"] = card.calibration.min_probability
    program.model.metadata_props.update({key: json.dumps(value) for key, value in about.items()})
    write_whole(file, program.model_proto.SerializeToString())
