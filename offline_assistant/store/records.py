"""What is stored. Each record is one row's JSON, in one form whichever dialect wrote it."""

import secrets
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

Json = dict[str, Any]
Metadata = dict[str, str]
RunStatus = Literal[
    "queued",
    "in_progress",
    "requires_action",
    "cancelling",
    "cancelled",
    "failed",
    "completed",
    "incomplete",
    "expired",
]
StepStatus = Literal["in_progress", "completed", "failed", "cancelled", "expired"]


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


class Record(BaseModel):
    """The table sets `id` unless it is given, `created_at`, and `seq`, which orders the table's rows."""

    id: str = ""
    created_at: int = 0
    seq: int = Field(0, exclude=True)


class Failure(BaseModel):
    code: str
    message: str


class File(Record):
    filename: str
    purpose: str
    size: int
    sha256: str
    expires_at: int | None = None

    @property
    def due_at(self) -> int | None:
        return self.expires_at


class VectorStore(Record):
    name: str = ""
    description: str | None = None
    metadata: Metadata = {}
    idle_days: int | None = None
    last_active_at: int = 0
    owner_id: str | None = None  # The assistant or thread that it was made for, and goes with.

    @property
    def expires_at(self) -> int | None:
        return None if self.idle_days is None else self.last_active_at + self.idle_days * 86400


class Chunking(BaseModel):
    max_tokens: int
    overlap_tokens: int


class StoreFile(Record):
    """A file's place in a vector store; its id is the file's."""

    store_id: str
    filename: str
    document_key: str
    status: Literal["in_progress", "completed", "failed", "cancelled"] = "in_progress"
    error: Failure | None = None
    usage_bytes: int = 0
    attributes: dict[str, str | bool | int | float] = {}
    chunking: Chunking | None = None
    batch_id: str | None = None


class Batch(Record):
    store_id: str
    cancelled: bool = False


class FunctionTool(BaseModel):
    type: Literal["function"] = "function"
    name: str
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None


class SearchTool(BaseModel):
    type: Literal["file_search"] = "file_search"
    max_results: int | None = None
    score_threshold: float | None = None
    ranker: str | None = None
    filters: Json | None = None


class CodeTool(BaseModel):
    type: Literal["code_interpreter"] = "code_interpreter"


Tool = Annotated[FunctionTool | SearchTool | CodeTool, Field(discriminator="type")]


class ToolChoice(BaseModel):
    mode: Literal["auto", "none", "required"] = "auto"
    type: Literal["function", "file_search", "code_interpreter"] | None = None
    name: str | None = None


class Resources(BaseModel):
    code_file_ids: list[str] = []
    store_ids: list[str] = []
    shared_file_ids: list[str] = []  # For whichever tools are on, as v1's `file_ids` are.
    unlisted_store_ids: list[str] = []  # Those of `store_ids` made for attachments beside a store of the client's.


class Behaviour(BaseModel):
    """What an assistant sets and a run may replace."""

    model: str
    instructions: str | None = None
    tools: list[Tool] = []
    temperature: float | None = None
    top_p: float | None = None
    response_format: Json | None = None
    reasoning_effort: str | None = None

    @property
    def search_tool(self) -> SearchTool | None:
        return next((tool for tool in self.tools if isinstance(tool, SearchTool)), None)

    @property
    def has_interpreter(self) -> bool:
        return any(isinstance(tool, CodeTool) for tool in self.tools)


class Assistant(Record, Behaviour):
    name: str | None = None
    description: str | None = None
    resources: Resources = Resources()
    metadata: Metadata = {}


class Window(BaseModel):
    """Where the model's view of a long thread starts, and the token budget that this was chosen for."""

    start_seq: int = 0
    budget: int = 0


class Thread(Record):
    # A response outside a conversation has a thread of its own, which is `scratch` if it is not to be stored.
    kind: Literal["thread", "conversation", "response", "scratch"] = "thread"
    resources: Resources = Resources()
    metadata: Metadata = {}
    workspace: dict[str, str] = {}  # Files that cells wrote: path under /mnt/data to file id.
    window: Window = Window()
    continues: str | None = None  # The thread whose items come before this one's.
    root_id: str | None = None

    @property
    def session_id(self) -> str:
        """A chain of responses shares one kernel and one cached state."""
        return self.root_id or self.id


class Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    thinking_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: value + getattr(other, name) for name, value in self})


class Run(Record, Behaviour):
    thread_id: str
    assistant_id: str | None = None  # None for a response, which ends at a function call instead of waiting.
    resources: Resources = Resources()
    metadata: Metadata = {}
    tool_choice: ToolChoice = ToolChoice()
    parallel_tool_calls: bool = True
    max_prompt_tokens: int | None = None
    max_completion_tokens: int | None = None
    max_tool_calls: int | None = None
    last_messages: int | None = None
    truncates: bool = True
    echo: Json = {}  # Request fields that only the edge reads.

    status: RunStatus = "queued"
    started_at: int | None = None
    ended_at: int | None = None
    expires_at: int | None = None
    error: Failure | None = None
    incomplete_reason: str | None = None
    usage: Usage = Usage()
    interruptions: int = 0

    @property
    def due_at(self) -> int | None:
        return self.expires_at if self.status == "requires_action" else None


class Step(Record):
    thread_id: str
    run_id: str
    message_id: str | None = None  # None for a step of tool calls.
    status: StepStatus = "in_progress"
    ended_at: int | None = None
    error: Failure | None = None
    usage: Usage = Usage()


class Citation(BaseModel):
    """Supports the sentence that ends at offset `at` of the text, which holds no markers itself."""

    at: int
    number: int
    file_id: str
    filename: str
    page: int | None
    quote: str


class FileLink(BaseModel):
    start: int
    end: int
    file_id: str
    filename: str


class TextPart(BaseModel):
    type: Literal["text"] = "text"
    text: str
    annotations: list[Citation | FileLink] = []


class ImagePart(BaseModel):
    type: Literal["image"] = "image"
    file_id: str


class Logs(BaseModel):
    type: Literal["logs"] = "logs"
    text: str


class Attachment(BaseModel):
    file_id: str
    tools: list[Literal["file_search", "code_interpreter"]]


class Passage(BaseModel):
    """`text` is verbatim. `heading` is its section's title or, for rows of a table, the header row."""

    file_id: str
    filename: str
    page: int | None
    text: str
    heading: str = ""
    is_table: bool = False
    attributes: dict[str, str | bool | int | float] = {}
    score: float


class LogItem(Record):
    thread_id: str = ""
    run_id: str | None = None
    step_id: str | None = None
    input_of: str | None = None  # The response whose request brought it.
    status: Literal["in_progress", "completed", "incomplete"] = "completed"


class Message(LogItem):
    kind: Literal["message"] = "message"
    role: Literal["user", "assistant", "system", "developer"]
    parts: list[Annotated[TextPart | ImagePart, Field(discriminator="type")]] = []
    attachments: list[Attachment] = []
    metadata: Metadata = {}
    assistant_id: str | None = None
    ended_at: int | None = None
    incomplete_reason: str | None = None

    @property
    def text(self) -> str:
        return "\n\n".join(part.text for part in self.parts if isinstance(part, TextPart))


class FunctionCall(LogItem):
    kind: Literal["function_call"] = "function_call"
    call_id: str = Field(default_factory=lambda: new_id("call_"))
    name: str
    arguments: str


class FunctionOutput(LogItem):
    kind: Literal["function_output"] = "function_output"
    call_id: str
    output: str


class CodeCall(LogItem):
    kind: Literal["code_call"] = "code_call"
    code: str = ""
    outputs: list[Annotated[Logs | ImagePart, Field(discriminator="type")]] = []
    started: bool = False
    failed: bool = False
    files: dict[str, str] = {}  # What it wrote: path under /mnt/data to file id.


class SearchCall(LogItem):
    kind: Literal["search_call"] = "search_call"
    query: str
    by_model: bool = False
    passages: list[Passage] = []
    relevance: Literal["likely", "weak", "doubtful", "none"] = "likely"
    note: str = ""  # For the model: files that could not be read.


Item = Message | FunctionCall | FunctionOutput | CodeCall | SearchCall
