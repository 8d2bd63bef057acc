"""A Responses request as a run on a thread."""

from typing import Annotated, Literal

from pydantic import Field

from offline_assistant.api.chat_request import StreamOptions
from offline_assistant.api.fields import (
    Count,
    FileIds,
    Filter,
    Instructions,
    Labelled,
    Metadata,
    ReasoningEffort,
    Share,
    Temperature,
    refusing,
)
from offline_assistant.api.models import check_model
from offline_assistant.api.response_items import ItemsIn, container_id, unanswered_calls
from offline_assistant.api.routing import Body
from offline_assistant.api.tool_resources import MAX_STORES
from offline_assistant.api.tools import (
    MAX_TOOLS,
    ChosenTool,
    FunctionIn,
    Mode,
    NamedFunction,
    NamedSchema,
    PlainFormat,
    SearchOptions,
    checked_choice,
    checked_format,
    checked_tools,
)
from offline_assistant.engine import Engine
from offline_assistant.errors import BadRequest
from offline_assistant.store.records import CodeTool, Item, Json, Message, Resources, Run, SearchTool, TextPart, Thread


class _FunctionTool(FunctionIn):
    type: Literal["function"]
    defer_loading: Annotated[bool, refusing("tools cannot be loaded later", False)] = False


class _SearchTool(SearchOptions):
    type: Literal["file_search"]
    vector_store_ids: Annotated[list[str], Field(min_length=1, max_length=MAX_STORES)]
    filters: Filter | None = None

    def stored(self) -> SearchTool:
        return super().stored().model_copy(update={"filters": self.filters.model_dump() if self.filters else None})


class _Container(Body):
    type: Literal["auto"]
    file_ids: FileIds = []


class _CodeTool(Body):
    type: Literal["code_interpreter"]
    container: _Container | str = _Container(type="auto")

    def stored(self) -> CodeTool:
        return CodeTool()


class _Chosen(Body):
    type: Literal["function", "file_search", "code_interpreter"]
    name: str | None = None


class _SchemaFormat(NamedSchema):
    type: Literal["json_schema"]


class _TextOptions(Body):
    format: Annotated[PlainFormat | _SchemaFormat, Field(discriminator="type")] = PlainFormat(type="text")
    verbosity: Annotated[str | None, refusing("only 'medium' is supported", "medium")] = None


class _Reasoning(Body):
    effort: ReasoningEffort | None = None
    summary: Annotated[str | None, refusing("thoughts are not summarized", "auto")] = None


class _ConversationRef(Body):
    id: str


class ResponseRequest(Labelled):
    model: str | None = None
    input: str | ItemsIn = []
    instructions: Instructions | None = None
    tools: Annotated[
        list[Annotated[_FunctionTool | _SearchTool | _CodeTool, Field(discriminator="type")]],
        Field(max_length=MAX_TOOLS),
    ] = []
    tool_choice: _Chosen | Mode = "auto"
    parallel_tool_calls: bool = True
    text: _TextOptions = _TextOptions()
    reasoning: _Reasoning = _Reasoning()
    temperature: Temperature | None = None
    top_p: Share | None = None
    max_output_tokens: Count | None = None
    max_tool_calls: Count | None = None
    truncation: Literal["auto", "disabled"] = "disabled"
    conversation: _ConversationRef | str | None = None
    previous_response_id: str | None = None
    include: list[str] = []
    metadata: Metadata = {}
    store: bool = True
    background: bool = False
    stream: bool = False
    stream_options: StreamOptions | None = None
    top_logprobs: Annotated[int, refusing("log probabilities are not supported", 0)] = 0

    def start(self, engine: Engine, run_id: str) -> tuple[Run, Thread]:
        if self.background and not self.store:
            raise BadRequest("A background response must be stored.", "store")
        run = self._run(engine, run_id)
        with engine.store.transaction():
            thread = self._thread(engine)
            run.thread_id, run.resources = thread.id, self._resources(thread)
            engine.attachments.check(run.resources)
            if isinstance(self.input, str):
                items: list[Item] = [Message(role="user", parts=[TextPart(text=self.input)])]
            else:
                items = [item.stored(engine) for item in self.input]
            if not items and thread.kind != "conversation" and not thread.continues:
                raise BadRequest("Missing required parameter: 'input'.", "input", "missing_required_parameter")
            if unanswered := unanswered_calls(engine, thread, items, "input"):
                raise BadRequest(f"No tool output found for function call {unanswered[0]}.", "input")
            for item in items:
                item.input_of = run.id
            return engine.runs.create(run, items), thread

    def _run(self, engine: Engine, run_id: str) -> Run:
        tools = checked_tools([tool.stored() for tool in self.tools])
        if sum(isinstance(tool, SearchTool) for tool in tools) > 1:
            raise BadRequest("Give one file_search tool, with all of its vector stores.", "tools")
        chosen = self.tool_choice
        if isinstance(chosen, _Chosen):
            chosen = ChosenTool(type=chosen.type, function=NamedFunction(name=chosen.name) if chosen.name else None)  # type: ignore[assignment]
        text_format = self.text.format.model_dump(by_alias=True, exclude_none=True)
        return Run(
            id=run_id,
            thread_id="",
            model=check_model(engine, self.model or engine.host.default_name),
            tools=tools,
            tool_choice=checked_choice(chosen, tools),  # type: ignore[arg-type]
            response_format=checked_format(
                {"type": text_format["type"], "json_schema": text_format.get("name") and text_format}, "text.format"
            ),
            reasoning_effort=self.reasoning.effort,
            max_completion_tokens=self.max_output_tokens,
            truncates=self.truncation == "auto",
            echo=self._echo(text_format),
            **self.given("instructions", "temperature", "top_p", "parallel_tool_calls", "max_tool_calls", "metadata"),
        )

    def _echo(self, text_format: Json) -> Json:
        """What a response repeats of its request."""
        echo = self.model_dump(
            exclude={"input", "include", "stream", "stream_options", "text", "conversation", "tools", "tool_choice"}
        )
        tools = [tool.model_dump(exclude_none=not isinstance(tool, _FunctionTool)) for tool in self.tools]
        choice = (
            self.tool_choice if isinstance(self.tool_choice, str) else self.tool_choice.model_dump(exclude_none=True)
        )
        labels = {name for name in Labelled.model_fields if echo[name] is None}
        echo = {name: value for name, value in echo.items() if name not in labels}
        conversation = self._conversation_id and {"id": self._conversation_id}
        return echo | {
            "tools": tools,
            "tool_choice": choice,
            "text": {"format": text_format},
            "conversation": conversation,
        }

    @property
    def _conversation_id(self) -> str | None:
        return self.conversation.id if isinstance(self.conversation, _ConversationRef) else self.conversation

    def _thread(self, engine: Engine) -> Thread:
        store, earlier = engine.store, None
        if self._conversation_id and self.previous_response_id:
            raise BadRequest("Give either 'conversation' or 'previous_response_id', not both.", "previous_response_id")
        if self._conversation_id:
            earlier = store.threads.get(self._conversation_id, kind="conversation")
            if self.store:
                return earlier
        elif self.previous_response_id:
            previous = store.runs.find(id=self.previous_response_id)
            earlier = store.threads.find(id=previous.thread_id, kind=("response", "conversation")) if previous else None
            if earlier is None:
                message = f"Previous response with id '{self.previous_response_id}' not found."
                raise BadRequest(message, "previous_response_id", "previous_response_not_found")
            if earlier.kind == "conversation":
                raise BadRequest(
                    f"That response is part of {earlier.id}; pass it as 'conversation'.", "previous_response_id"
                )
        thread = Thread(kind="response" if self.store else "scratch")
        if earlier:
            if engine.runs.active(earlier.id):
                raise BadRequest("The response before this one has not finished.", "previous_response_id")
            thread.continues, thread.root_id = earlier.id, earlier.session_id
            thread.workspace, thread.window = earlier.workspace, earlier.window
        return store.threads.add(thread)

    def _resources(self, thread: Thread) -> Resources:
        resources = Resources()
        for tool in self.tools:
            if isinstance(tool, _SearchTool):
                resources.store_ids += tool.vector_store_ids
            elif isinstance(tool, _CodeTool) and isinstance(tool.container, _Container):
                resources.code_file_ids += tool.container.file_ids
            elif isinstance(tool, _CodeTool) and tool.container != container_id(thread):
                raise BadRequest(
                    "A container belongs to one conversation or chain. Use {'type': 'auto'}.", "tools.container"
                )
        return resources
