"""The files that make up one GGUF model."""

import mmap
import re
from pathlib import Path

import xxhash

from offline_assistant.errors import ProductError

_PIECE_BYTES = 1 << 26
SPLIT = re.compile(r"-(\d{5})-of-(\d{5})(?=\.gguf$)", re.IGNORECASE)


def part_names(filename: str) -> list[str]:
    """Every part of a split model, from the name of any one; otherwise just that name."""
    split = SPLIT.search(filename)
    if not split:
        return [filename]
    return [SPLIT.sub(f"-{number:05}-of-{split[2]}", filename) for number in range(1, int(split[2]) + 1)]


def parts(path: Path) -> list[Path]:
    return [path.with_name(name) for name in part_names(path.name)]


def model_name(filename: str) -> str:
    return Path(SPLIT.sub("", filename)).stem


def size(path: Path) -> int:
    return sum(part.stat().st_size for part in parts(path) if part.exists())


def digest(path: Path) -> str:
    hashed = xxhash.xxh3_128()
    for part in parts(path):
        with part.open("rb") as file:
            # Piece by piece, or the whole file would count as this process's memory a second time.
            for start in range(0, length := part.stat().st_size, _PIECE_BYTES):
                count = min(_PIECE_BYTES, length - start)
                with mmap.mmap(file.fileno(), count, access=mmap.ACCESS_READ, offset=start) as piece:
                    hashed.update(piece)
    return hashed.hexdigest()


def check(path: Path) -> None:
    for part in parts(path):
        if not part.is_file():
            raise ProductError(f"The model's file {part} is missing. Fetch or copy the whole model again.")
        with part.open("rb") as file:
            if file.read(4) != b"GGUF":
                raise ProductError(f"{part} is not a GGUF file. Fetch the model's .gguf file itself, not a link to it.")
