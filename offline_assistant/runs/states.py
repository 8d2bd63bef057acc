"""The states of a run. A status with no row in `NEXT` is final."""

from collections.abc import Mapping, Set
from typing import Final

from offline_assistant.store.records import RunStatus, StepStatus

NEXT: Final[Mapping[RunStatus, Set[RunStatus]]] = {
    "queued": {"in_progress", "cancelling", "failed"},
    "in_progress": {"requires_action", "completed", "incomplete", "failed", "cancelling", "queued"},
    "requires_action": {"queued", "cancelling", "expired"},
    "cancelling": {"cancelled"},
}
# These lock the thread.
ACTIVE: Final = tuple(NEXT)
# In these, the engine has work to do; in any other, it is the client's turn.
WORKING: Final = ("queued", "in_progress", "cancelling")
# What becomes of a step and a message that are open when their run ends.
LEFT_OPEN: Final[Mapping[RunStatus, tuple[StepStatus, str | None]]] = {
    "completed": ("completed", None),
    "incomplete": ("completed", "max_tokens"),
    "failed": ("failed", "run_failed"),
    "cancelled": ("cancelled", "run_cancelled"),
    "expired": ("expired", "run_expired"),
}
TOOL_OUTPUT_SECONDS: Final = 600
