"""Write files so that nothing is half-written, overwritten or put in the wrong place."""

import re
import threading
from pathlib import Path

from core_models.errors import LeafLensError


def write_whole(file: Path, content: bytes) -> None:
    """A kill or a full disk leaves the file as it was."""
    file.parent.mkdir(parents=True, exist_ok=True)
    partial = file.with_name(f".{file.name}.{threading.get_native_id()}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)


def new_folder(folder: Path) -> None:
    """Make a folder for results, unless that would mix them with earlier ones."""
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        raise LeafLensError(f"{folder} is not empty. Give a new folder, so that nothing is overwritten.")


def safe_name(text: str) -> str:
    """A user's text as one part of a path, on any system."""
    return re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", text)[:60].strip(" .") or "_"
