"""One pass of a network over one photo."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from core_models.data.photos import Photo
from core_models.networks.outputs import Outputs

if TYPE_CHECKING:
    from core_models.networks.base import Network


@dataclass(frozen=True)
class Look:
    """All that verdicts and heatmaps need, so that neither runs the trunk again."""

    full_size: tuple[int, int]
    pixels: np.ndarray  # (size, size, 3), as the network saw them
    features: list[np.ndarray]  # the trunk's output, as a batch of one
    outputs: Outputs[np.ndarray]  # without the batch dimension


class Runner(Protocol):
    """A way to run a network. Threads may share one."""

    @property
    def network(self) -> Network: ...

    @property
    def device(self) -> str: ...

    @property
    def precision(self) -> str:
        """Of most of the work. Boxes are always decoded in fp32."""

    @property
    def for_many(self) -> Runner:
        """The same, set up for photos from several threads at once."""

    def __call__(self, pixels: np.ndarray) -> tuple[list[np.ndarray], Outputs[np.ndarray]]:
        """Bytes (B, size, size, 3) to the trunk's features and the outputs."""


def look_at(photo: Photo, runner: Runner, size: int) -> Look:
    pixels = photo.square(size)
    features, outputs = runner(np.stack([pixels]))
    return Look(photo.full_size, pixels, features, Outputs(*(array[0] for array in outputs)))
