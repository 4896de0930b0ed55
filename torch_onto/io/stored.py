"""The project's own files: safetensors, with a JSON header that names the format's version."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open

from .files import StrPath


class StoredFormat(NamedTuple):
    name: str
    version: int
    oldest: int = 1

    @property
    def title(self) -> str:
        return f"torch-onto {self.name}"

    def metadata(self, **header: Any) -> dict[str, str]:
        """What to hand to safetensors' ``save_file``."""
        return {self.title: json.dumps({"version": self.version, **header})}

    def check_version(self, found: int, source: StrPath) -> None:
        if found > self.version:
            raise ValueError(
                f"{source} has format version {found}, but this release reads up to "
                f"{self.version}. Upgrade torch-onto."
            )
        if found < self.oldest:
            raise ValueError(f"{source} has format version {found}, which no release wrote.")

    @contextmanager
    def open(self, path: StrPath, framework: str) -> Iterator[tuple[Any, dict[str, Any]]]:
        """Yield the open file and its header."""
        try:
            with safe_open(path, framework) as file:
                header = json.loads((file.metadata() or {})[self.title])
                self.check_version(header["version"], path)
                yield file, header
        except (SafetensorError, KeyError):
            raise ValueError(f"{path} is damaged, or is not a {self.name} file.") from None


def pack_strings(strings: list[str]) -> np.ndarray:
    """Strings as an array of bytes. The header has room for only 100 MB."""
    return np.frombuffer(bytearray(json.dumps(strings).encode()), dtype=np.uint8)


def unpack_strings(packed: np.ndarray) -> list[str]:
    return json.loads(packed.tobytes())
