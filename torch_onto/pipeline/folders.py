"""A folder of results, which is never overwritten unasked."""

import json
from pathlib import Path
from typing import Any

from ..io import atomic_path
from ..io.files import refuse_existing as refuse_existing


def check_folder(out: Path) -> None:
    """Fail before the work, not after it."""
    nearest = next(path for path in [out, *out.absolute().parents] if path.exists())
    if not nearest.is_dir():
        raise NotADirectoryError(f"{nearest} is a file, but --out must be a folder.")


def write_bytes(path: Path, content: bytes) -> None:
    with atomic_path(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, document: Any) -> None:
    write_text(path, json.dumps(document, indent=2, ensure_ascii=False) + "\n")
