"""The CPU's runner: a model compiled by OpenVINO, once, and kept in the user's cache."""

import hashlib
import io
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Self
from zipfile import BadZipFile, ZipFile

import numpy as np
import openvino as ov
import torch
from torch import Tensor

from core_models.files import write_whole
from core_models.inference.card import WEIGHTS_FILE, Card
from core_models.inference.devices import has_fast_bf16
from core_models.networks.base import Network, Outputs
from core_models.paths import cache_folder

CPU = torch.device("cpu")
MAX_STREAMS = 4
PACKAGE = Path(__file__).parents[1]
SOURCES = ("networks/**/*.py", "inference/*.py")  # what a compiled model was made by


class NotCompilable(Exception):
    """The network has an operation that the exporter or OpenVINO lacks."""


@dataclass(frozen=True)
class Compiled:
    """With the cache warm, torch's network is built only if a heatmap or a training run asks for it."""

    folder: Path
    file: Path  # in the cache
    load_network: Callable[[], Network]
    precision: str
    streams: int = 1  # photos that may be under way at once, each on its share of the cores
    _loading: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def of(cls, folder: Path, card: Card, load_network: Callable[[], Network]) -> Self:
        precision = best_precision()
        file = cache_folder() / "compiled" / f"{_key(folder, card, precision)}.zip"
        compiled = cls(folder.resolve(), file, load_network, precision)
        if not file.exists():
            compiled._parts  # noqa: B018 (so that a fault shows now, and not at the first photo)
        return compiled

    @property
    def network(self) -> Network:
        return self.load_network()

    @property
    def device(self) -> torch.device:
        return CPU

    @cached_property
    def for_many(self) -> Self:
        return replace(self, streams=min(MAX_STREAMS, torch.get_num_threads()))

    def __call__(self, pixels: np.ndarray) -> tuple[list[Tensor], Outputs]:
        """Each photo goes through by itself, so its answer cannot depend on another."""
        with self._loading:
            trunk, head = self._parts
        features = [_run(trunk, [photo[None]]) for photo in pixels]
        return _joined(features), Outputs(*_joined([_run(head, list(each)) for each in features]))

    @cached_property
    def _parts(self) -> list[ov.CompiledModel]:
        cores = {"INFERENCE_NUM_THREADS": torch.get_num_threads(), "NUM_STREAMS": self.streams}
        blobs = _read(self.file) or self._compile()
        return [
            ov.Core().import_model(blobs[part], "CPU", hint | cores) for part, hint in hints(self.precision).items()
        ]

    def _compile(self) -> dict[str, bytes]:
        """In another process, since torch's exporter patches every module while it works, even another thread's."""
        self.load_network()  # fetches the backbone, and names the fault of a damaged model
        print(f"Compiling {self.folder.name} for this CPU. That takes some seconds, once.", file=sys.stderr)
        command = [sys.executable, "-m", "core_models.inference.compiler", str(self.folder), self.precision]
        done = subprocess.run(command, capture_output=True, cwd=PACKAGE.parent)
        if done.returncode or not (blobs := _read(io.BytesIO(done.stdout))):
            raise NotCompilable(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
        with suppress(OSError):  # a full or read-only disk costs only time
            write_whole(self.file, done.stdout)
        return blobs


def hints(precision: str) -> dict[str, dict[str, str | int]]:
    """OpenVINO's options for each part. Left to itself, it would round the head too."""
    trunk = "bf16" if precision == "bf16" else "f32"
    return {"trunk": {"INFERENCE_PRECISION_HINT": trunk}, "head": {"INFERENCE_PRECISION_HINT": "f32"}}


def best_precision() -> str:
    if has_fast_bf16(CPU):
        return "bf16"
    cpu = torch.cpu.get_capabilities()
    return "int8" if cpu.get("avx_vnni") or cpu.get("avx512_vnni") else "fp32"


def _key(folder: Path, card: Card, precision: str) -> str:
    digest = hashlib.sha256(repr((ov.get_version(), precision, sorted(torch.cpu.get_capabilities().items()))).encode())
    digest.update(card.model_dump_json(include={"network", "options", "labels", "preprocessing", "backbone"}).encode())
    sources = sorted(file for pattern in SOURCES for file in PACKAGE.glob(pattern))
    for file in (*sources, folder / WEIGHTS_FILE):
        with suppress(OSError):  # loading the network will say what is wrong
            digest.update(file.read_bytes())
    return digest.hexdigest()[:24]


def _read(file: Path | IO[bytes]) -> dict[str, bytes] | None:
    """The zip's checksums keep a damaged file from giving wrong answers."""
    with suppress(OSError, BadZipFile, KeyError, EOFError, ValueError, RuntimeError), ZipFile(file) as archive:
        return {part: archive.read(part) for part in ("trunk", "head")}
    return None


def _run(part: ov.CompiledModel, inputs: list[np.ndarray]) -> tuple[np.ndarray, ...]:
    return part.create_infer_request().infer(inputs, share_inputs=True).to_tuple()


def _joined(photos: list[tuple[np.ndarray, ...]]) -> list[Tensor]:
    return [torch.from_numpy(np.concatenate(arrays)) for arrays in zip(*photos, strict=True)]
