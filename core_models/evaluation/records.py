"""One model's answers on one data set, kept with what they depend on. Reading a record loads no torch."""

import gzip
import hashlib
import json
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from pydantic import BaseModel

from core_models.data.examples import Example
from core_models.data.mending import counted
from core_models.data.photos import name_of
from core_models.evaluation.answers import Answer, answer_all
from core_models.evaluation.familiar import trained_on
from core_models.evaluation.scores import Scores, model_sha256
from core_models.files import write_whole
from core_models.inference.registry import model_folder, shipped_models
from core_models.paths import data_folder

if TYPE_CHECKING:
    from core_models.diagnosis import Model

SUFFIX = ".json.gz"

type Track = Callable[[Sequence[Example]], Iterable[Example]]  # shows progress, as `tqdm` does


class Record(BaseModel, frozen=True):
    model: str  # a shipped name, or a folder's full path
    model_sha256: str
    dataset: str
    split: str
    fingerprint: str
    hardware: str
    folder: str | None = None  # of the data set; a shipped record has none, and looks under LEAFLENS_DATA
    notes: list[str] = []  # about the labels and the photos
    scores: Scores
    answers: list[Answer]  # each file is named from the data set's folder

    def photo(self, file: str) -> Path | None:
        path = Path(self.folder or (data_folder() or Path()) / self.dataset, file)
        return path if path.is_file() else None

    def save(self, file: Path) -> None:
        """Five significant digits halve the file."""
        fields = json.loads(self.model_dump_json(exclude_defaults=True), parse_float=lambda x: float(f"{float(x):.5g}"))
        write_whole(file, gzip.compress(json.dumps(fields, separators=(",", ":")).encode(), mtime=0))

    def save_as_own(self, runs: Path) -> Path:
        """A later run of the same weights on the same photos replaces it."""
        self.save(file := runs / f"{self.model_sha256[:12]}-{self.fingerprint[:12]}{SUFFIX}")
        return file

    @classmethod
    def load(cls, file: Path) -> Self:
        return cls.model_validate_json(gzip.decompress(file.read_bytes()))


def record_answers(model: Model, dataset: Path, split: str, examples: list[Example], track: Track = iter) -> Record:
    from core_models.evaluation.metrics import score  # scikit-learn is slow to import
    from core_models.inference.devices import describe_hardware

    answers = answer_all(model, track(examples))
    familiar = [example.path.name for example in trained_on(model_folder(model.name), examples)]
    return Record(
        model=model.name if model.name in shipped_models() else name_of(Path(model.name).resolve()),
        model_sha256=model_sha256(model_folder(model.name)),
        dataset=name_of(dataset.name),
        split=split,
        fingerprint=fingerprint(examples),
        hardware=describe_hardware(model.device, model.runner.precision),
        folder=name_of(dataset),
        notes=[counted("The model was trained on these, so they flatter it", familiar)] if familiar else [],
        scores=score(answers, model),
        answers=[_for_storage(answer, dataset) for answer in answers],
    )


def fingerprint(examples: list[Example]) -> str:
    """Of the photos' bytes, labels and boxes, wherever they lie."""
    digest = hashlib.sha256()
    for example in examples:
        digest.update(example.path.read_bytes() if os.access(example.path, os.R_OK) else b"")
        digest.update(repr((example.label, example.boxes)).encode())
    return digest.hexdigest()


def shipped_record(model: str, dataset: str) -> Path:
    return model_folder(model) / "answers" / f"{dataset}{SUFFIX}"


def _for_storage(answer: Answer, dataset: Path) -> Answer:
    """Boxes are kept only where there are true ones to hold them against."""
    file = Path(os.path.relpath(answer.diagnosis.file, name_of(dataset))).as_posix()
    diagnosis = answer.diagnosis.model_copy(update={"file": file} | ({} if answer.boxes else {"boxes": ()}))
    return answer.model_copy(update={"diagnosis": diagnosis})
