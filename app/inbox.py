"""Uploads wait on disk until they are diagnosed, so that a click or a reload loses none of them."""

import shutil
import threading
import time
from contextlib import closing
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

import streamlit as st
from pydantic import BaseModel
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.runtime.uploaded_file_manager import UploadedFile

from app.models import ready_model
from app.storage import visitor_folder
from core_models.files import write_whole
from core_models.survey.intake import Arrival, arrivals
from core_models.survey.store import Survey

if TYPE_CHECKING:
    from core_models.diagnosis import Model

LIST_FILE = "drop.json"
SECONDS_BETWEEN_DRAWS = 3
_ONE_AT_A_TIME = threading.Lock()  # two tabs may work on one inbox


class Drop(BaseModel):
    model: str
    crop: str | None
    photos: list[Arrival]  # each is deleted once it is in the survey


def receive(uploads: list[UploadedFile], model: str, crop: str | None, plot: str, note: str) -> None:
    """All of the uploads, or none."""
    (folder := visitor_folder() / "inbox" / str(time.time_ns())).mkdir(parents=True)
    try:
        photos = []
        for number, upload in enumerate(uploads):
            (file := folder / str(number)).write_bytes(upload.getvalue())
            photos += arrivals(file, upload.name, folder, plot, note)
        write_whole(folder / LIST_FILE, Drop(model=model, crop=crop, photos=photos).model_dump_json().encode())
    finally:
        if not (folder / LIST_FILE).exists():
            shutil.rmtree(folder)


def release(uploads: list[UploadedFile]) -> None:
    """Streamlit would hold them in memory until the session ends."""
    if context := get_script_run_ctx():
        for upload in uploads:
            context.uploaded_file_mgr.remove_file(context.session_id, upload.file_id)  # type: ignore[attr-defined]


def next_drop() -> Path | None:
    return min(visitor_folder().glob(f"inbox/*/{LIST_FILE}"), default=None)


def empty_inbox() -> None:
    shutil.rmtree(visitor_folder() / "inbox", ignore_errors=True)


def work_a_while(file: Path, survey: Survey) -> None:
    """Then the page is drawn again, with the new results."""
    drop = Drop.model_validate_json(file.read_bytes())
    if not (model := ready_model(drop.model)):
        st.button("Drop the waiting photos", on_click=empty_inbox)
        return
    bar = st.empty()

    def add(model: Model, photo: Arrival) -> None:
        survey.add(model, photo, drop.crop)
        photo.path.unlink(missing_ok=True)

    with _ONE_AT_A_TIME:
        deadline = time.monotonic() + SECONDS_BETWEEN_DRAWS
        waiting = [photo for photo in drop.photos if photo.path.exists()]
        with closing(model.map(add, takewhile(lambda _: time.monotonic() < deadline, waiting))) as added:
            for done, _ in enumerate(added, len(drop.photos) - len(waiting) + 1):
                bar.progress(done / len(drop.photos), f"Diagnosed {done} of {len(drop.photos)} photos")
    if any(photo.path.exists() for photo in waiting):
        st.rerun()
    shutil.rmtree(file.parent, ignore_errors=True)
    st.rerun()
