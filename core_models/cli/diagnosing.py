"""The commands that diagnose photos and video."""

import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from core_models import load_model
from core_models.cli.shared import Crop, ModelName, photo_bar
from core_models.errors import LeafLensError
from core_models.files import new_folder, write_whole
from core_models.inference.registry import DEFAULT_MODEL
from core_models.reports import Format, write_report
from core_models.results import DEFAULT_MIN_SCORE, Diagnosis
from core_models.together import together

if TYPE_CHECKING:
    from core_models.diagnosis import Model


def diagnose(
    paths: Annotated[list[Path], typer.Argument(help="Photos, or folders to search recursively.", readable=False)],
    model: ModelName = DEFAULT_MODEL,
    crop: Crop = None,
    one_plant: Annotated[bool, typer.Option("--together", help="One verdict: the photos are of one plant.")] = False,
    min_score: Annotated[float, typer.Option(min=0, max=1, help="Drop weaker boxes.")] = DEFAULT_MIN_SCORE,
    form: Annotated[Format, typer.Option("--format")] = Format.table,
    overlays: Annotated[
        Path | None, typer.Option(file_okay=False, help="Save annotated photos in this folder.")
    ] = None,
) -> None:
    """Diagnose photos. Exits with 1 if any could not be read."""
    from tqdm.contrib import DummyTqdmFile

    from core_models.data.photos import find_photos
    from core_models.explain.overlays import annotated_jpeg, overlay_files

    files = list(find_photos(paths))
    if not files:
        raise LeafLensError(f"There are no photos in {', '.join(map(str, paths))}.")
    loaded = load_model(model)
    saved_as = overlay_files(files, overlays) if overlays else {}
    unread = []

    def look_into(model: Model, file: Path) -> Diagnosis:
        diagnosis = model.diagnose(file, crop, min_score)
        if overlays and not diagnosis.error:
            write_whole(saved_as[file], annotated_jpeg(file, diagnosis))
        return diagnosis

    def diagnoses() -> Iterator[Diagnosis]:
        for diagnosis in photo_bar(loaded.map(look_into, files), total=len(files)):
            if diagnosis.error:
                unread.append(diagnosis)
            yield diagnosis

    if one_plant:
        read = [diagnosis for diagnosis in diagnoses() if not diagnosis.error]
        write_report([together(read), *unread] if read else unread, form, sys.stdout)
    else:
        above_the_bar = DummyTqdmFile(sys.stdout) if sys.stdout.isatty() else sys.stdout
        write_report(diagnoses(), form, above_the_bar, name_width=max(len(os.fspath(file)) for file in files))
    if unread:
        raise LeafLensError(f"{len(unread)} of {len(files)} files could not be read.")


def survey(
    paths: Annotated[list[Path], typer.Argument(help="Folders, zips or photos; first may come a saved survey.")],
    out: Annotated[Path, typer.Option(file_okay=False, help="A new folder for the report and the exports.")],
    model: ModelName = DEFAULT_MODEL,
    crop: Crop = None,
    title: Annotated[str | None, typer.Option(help="For the report.")] = None,
    systematic: Annotated[
        bool, typer.Option("--systematic", help="The leaves were picked by a rule, not for looking sick.")
    ] = False,
) -> None:
    """Diagnose a day's photos by field, and write a report. Exits with 1 if any could not be read."""
    from core_models.survey.exports import exports_of
    from core_models.survey.intake import arrivals
    from core_models.survey.store import SUFFIX, Survey
    from core_models.survey.summary import as_read, summarise

    with TemporaryDirectory(prefix="leaflens-") as scratch:
        day = Survey(Path(scratch, "survey"))
        if paths[0].suffix.lower() == SUFFIX:
            day.restore(paths[0], paths.pop(0).name)
        day.describe(title=title or day.heading.title, systematic=systematic or day.heading.systematic)
        photos = [photo for path in paths for photo in arrivals(path, path.name, Path(scratch))]
        new_folder(out)
        if photos:
            list(photo_bar(load_model(model).map(partial(day.add, crop=crop), photos), total=len(photos)))
        entries = day.entries()
        for export in exports_of(day, entries):
            write_whole(out / export.file, export.make())
            print(f"{out / export.file}: {export.about}", file=sys.stderr)
        if len(shares := summarise(entries)):
            print(as_read(shares, day.heading.systematic).to_string(index=False))
    if unread := [f"{entry.diagnosis.file}: {entry.diagnosis.error}" for entry in entries if entry.diagnosis.error]:
        raise LeafLensError("\n".join([f"{len(unread)} of {len(entries)} files could not be read.", *unread]))


def watch(
    source: Annotated[str, typer.Argument(help="A camera's number, a video file or a stream's address.")],
    model: ModelName = DEFAULT_MODEL,
    crop: Crop = None,
    out: Annotated[Path | None, typer.Option(file_okay=False, help="A new folder for annotated frames.")] = None,
) -> None:
    """Diagnose a video, with a JSON line for each frame. Exits with 1 if a camera or a stream is lost."""
    from core_models.explain.overlays import annotated_jpeg
    from core_models.live.frames import frames_of, without_password
    from core_models.live.watcher import Watcher

    if out:
        new_folder(out)
    watcher = Watcher(load_model(model), crop, without_password(source))
    for frame in frames_of(source):
        seen = watcher.see(frame.image, frame.number, frame.seconds)
        if out:
            write_whole(out / f"{frame.number:07}.jpg", annotated_jpeg(frame.image, seen))
        write_report([seen], Format.jsonl, sys.stdout)
