"""What a model said about each labelled photo. Every figure and chart is computed from these."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from pydantic import BaseModel

from core_models.data.examples import Example, TrueBox
from core_models.results import LOWEST_SCORE, Diagnosis

if TYPE_CHECKING:
    from core_models.diagnosis import Model


class Answer(BaseModel, frozen=True):
    label: str | None  # the truth; None for a photo with no leaf
    boxes: tuple[TrueBox, ...] = ()
    diagnosis: Diagnosis

    @property
    def pixel_boxes(self) -> list[list[float]]:
        """The true boxes in the units of the diagnosis."""
        scale = (self.diagnosis.size or (1, 1)) * 2
        return [[share * side for share, side in zip(box.xyxy, scale, strict=True)] for box in self.boxes]


def answer_all(model: Model, examples: Iterable[Example]) -> list[Answer]:
    """Exactly what `diagnose` gives with no crop."""

    def answer(model: Model, example: Example) -> Answer:
        diagnosis = model.diagnose(example.path, min_score=LOWEST_SCORE)
        return Answer(label=example.label, boxes=example.boxes, diagnosis=diagnosis)

    return list(model.map(answer, examples))
