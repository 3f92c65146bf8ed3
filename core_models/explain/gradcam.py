"""Grad-CAM (Selvaraju et al. 2017) through the grad-cam package, on the head alone.

It takes the form that keeps each position's own gradient (HiResCAM, Draelos and Carin 2020). The
classic form averages the gradient over the photo, which loses the one box that was asked about.
"""

import numpy as np
import torch
from pytorch_grad_cam import HiResCAM
from pytorch_grad_cam.utils.model_targets import ClassifierOutputTarget
from torch import Tensor, nn

from core_models.inference.look import Look
from core_models.networks.base import Network

SIDE = 224


class KeptTrunk(nn.Module):
    """The network's head on one photo's kept features.

    Grad-CAM hooks this object's taps, never the network, which other threads may be using.
    """

    def __init__(self, network: Network, features: list[Tensor], candidate: int | None) -> None:
        super().__init__()
        self.network, self.features, self.candidate = network, features, candidate
        self.taps = nn.ModuleList(nn.Identity() for _ in network.cam_features)

    def forward(self, _image: Tensor) -> Tensor:  # (1, L)
        features = list(self.features)
        for index, tap in zip(self.network.cam_features, self.taps, strict=True):
            # The package expects the taps' gradients in reverse order. Autograd keeps that for clones, not for leaves.
            features[index] = tap(features[index].detach().requires_grad_().clone())
        outputs = self.network.decode(self.network.head(features))
        return outputs.logits if self.candidate is None else outputs.box_logits[:, self.candidate]


@torch.enable_grad()
def grad_cam(network: Network, look: Look, label: int, candidate: int | None = None) -> np.ndarray:
    """(SIDE, SIDE) from 0 to 1, for the photo's label or, within it, for one candidate box's."""
    head = KeptTrunk(network, network.as_tensors(look.features), candidate)
    with HiResCAM(head, list(head.taps)) as cam:
        evidence = cam(torch.empty(1, 3, SIDE, SIDE), [ClassifierOutputTarget(label)])[0]
    if candidate is not None:  # attention lets every similar leaf speak for a box, and they would outshine it
        left, top, right, bottom = (look.outputs.boxes[candidate] * SIDE).round().astype(int).tolist()
        inside = np.zeros_like(evidence)
        inside[top:bottom, left:right] = evidence[top:bottom, left:right]
        evidence = inside / (inside.max() or 1)
    return np.sqrt(evidence)  # so that the strongest spot does not hide the others
