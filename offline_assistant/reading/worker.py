"""The worker process behind `Isolated`: a JSON line in, a JSON line out."""

import json
import os
import resource
import sys
import threading
import time
from importlib import import_module
from typing import Any

from offline_assistant.reading.errors import Unreadable

MEMORY_LIMIT = 6 * 1024**3


def serve() -> None:
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, MEMORY_LIMIT))
    threading.Thread(target=_end_with, args=(os.getppid(),), daemon=True).start()
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # Parsers print.
    for line in sys.stdin:
        print(json.dumps(_answer(*json.loads(line))), file=answers, flush=True)


def _end_with(parent: int) -> None:
    """A long parse would outlive a killed engine, and write into the next one's folder."""
    while os.getppid() == parent:
        time.sleep(0.1)
    os._exit(1)


def _answer(function: str, arguments: list[Any]) -> dict[str, Any]:
    module, name = function.split(":")
    try:
        return {"result": getattr(import_module(module), name)(*arguments)}
    except Unreadable as error:
        return {"error": str(error), "code": error.code}
    except MemoryError:
        return {
            "error": f"Reading the file needs more than {MEMORY_LIMIT >> 30} GiB of memory.",
            "code": "invalid_file",
        }
    except Exception as error:
        if isinstance(error, ImportError) or (isinstance(error, OSError) and error.errno):
            return {
                "error": f"The file could not be indexed: {getattr(error, 'strerror', error)}.",
                "code": "server_error",
            }
        cause = " ".join(str(error).split())[:200]
        return {"error": f"The file is damaged, or is not what its name says ({cause}).", "code": "invalid_file"}
