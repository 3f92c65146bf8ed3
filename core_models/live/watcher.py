"""Diagnoses that do not flicker from one frame to the next."""

from dataclasses import dataclass, replace

import numpy as np

from core_models.data.photos import Source
from core_models.diagnosis import Model
from core_models.networks.outputs import Outputs
from core_models.results import DEFAULT_MIN_SCORE, Diagnosis

MEMORY = 0.6  # the earlier frames' share of a label's evidence


class Sighting(Diagnosis, frozen=True):
    frame: int  # from 0; dropped frames count too
    seconds: float


@dataclass
class Watcher:
    """Labels are averaged over the last few frames. The boxes are always the newest frame's."""

    model: Model
    crop: str | None = None
    name: str = ""
    _earlier: Outputs[np.ndarray] | None = None

    def see(self, image: Source, frame: int = 0, seconds: float = 0) -> Sighting:
        look = self.model.look(image)
        outputs = look.outputs
        if earlier := self._earlier:
            outputs = outputs._replace(
                logits=outputs.logits + MEMORY * (earlier.logits - outputs.logits),
                box_logits=outputs.box_logits + MEMORY * (earlier.box_logits - outputs.box_logits),
            )
        diagnosis = self.model.glance(replace(look, outputs=outputs), self.name, self.crop, DEFAULT_MIN_SCORE)
        self._earlier = outputs if diagnosis.label else None  # after a frame with no leaf comes another plant
        return Sighting(**dict(diagnosis), frame=frame, seconds=round(seconds, 3))
