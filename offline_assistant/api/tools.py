"""Tools, tool choice and response format: from requests, and back into responses."""

from collections.abc import Callable, Sequence
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from offline_assistant.api.fields import RankingOptions, ResultCount
from offline_assistant.api.routing import Body, Dialect
from offline_assistant.errors import BadRequest
from offline_assistant.inference.schemas import Enforced, SchemaError, enforce, enforce_parameters
from offline_assistant.runs.transcript import SEARCH
from offline_assistant.store.records import CodeTool, FunctionTool, Json, SearchTool, Tool, ToolChoice

MAX_TOOLS = 128
Name = Annotated[str, StringConstraints(pattern=r"^[a-zA-Z0-9_-]{1,64}$")]


class FunctionIn(Body):
    name: Name
    description: str | None = None
    parameters: Json | None = None
    strict: bool | None = None

    def stored(self) -> FunctionTool:
        return FunctionTool(
            name=self.name, description=self.description, parameters=self.parameters, strict=self.strict
        )


class FunctionToolIn(Body):
    type: Literal["function"]
    function: FunctionIn

    def stored(self) -> FunctionTool:
        return self.function.stored()


class SearchOptions(Body):
    max_num_results: ResultCount | None = None
    ranking_options: RankingOptions | None = None

    def stored(self) -> SearchTool:
        ranking = self.ranking_options.model_dump() if self.ranking_options else {}
        return SearchTool(max_results=self.max_num_results, **ranking)


class _SearchToolIn(Body):
    type: Literal["file_search", "retrieval"]
    file_search: SearchOptions = SearchOptions()

    def stored(self) -> SearchTool:
        return self.file_search.stored()


class _CodeToolIn(Body):
    type: Literal["code_interpreter"]

    def stored(self) -> CodeTool:
        return CodeTool()


ToolsIn = Annotated[
    list[Annotated[FunctionToolIn | _SearchToolIn | _CodeToolIn, Field(discriminator="type")]],
    Field(max_length=MAX_TOOLS),
]


class NamedFunction(Body):
    name: str


class ChosenTool(Body):
    type: Literal["function", "code_interpreter", "file_search", "retrieval"]
    function: NamedFunction | None = None


Mode = Literal["none", "auto", "required"]


class NamedSchema(Body):
    name: Name
    description: str | None = None
    shape: Json | None = Field(None, alias="schema")
    strict: bool | None = None


class PlainFormat(Body):
    type: Literal["text", "json_object"]


class _SchemaFormat(Body):
    type: Literal["json_schema"]
    json_schema: NamedSchema


ResponseFormatIn = Annotated[PlainFormat | _SchemaFormat, Field(discriminator="type")] | Literal["auto"]


def checked_tools(tools: Sequence[Tool], param: str = "tools") -> list[Tool]:
    names = {SEARCH.name}
    for at, tool in enumerate(tools):
        if isinstance(tool, FunctionTool):
            if tool.name in names:
                raise BadRequest(f"The function name '{tool.name}' is already taken.", f"{param}[{at}].function.name")
            names.add(tool.name)
            what, where = f"function '{tool.name}'", f"{param}[{at}].function.parameters"
            _check_schema(enforce_parameters, tool.parameters or {}, bool(tool.strict), what, where)
    return list(tools)


def checked_format(given: ResponseFormatIn | Json | None, param: str = "response_format") -> Json | None:
    if given is None or isinstance(given, str):
        return None
    stored = given if isinstance(given, dict) else given.model_dump(by_alias=True, exclude_none=True)
    if named := stored.get("json_schema"):
        _check_schema(enforce, named.get("schema", {}), bool(named.get("strict")), f"{param} '{named['name']}'", param)
    return stored


def checked_choice(given: Mode | ChosenTool, tools: Sequence[Tool], param: str = "tool_choice") -> ToolChoice:
    if isinstance(given, str):
        if given == "required" and not tools:
            raise BadRequest(f"'{param}' is 'required', but there are no tools.", param)
        return ToolChoice(mode=given)
    kind = "file_search" if given.type == "retrieval" else given.type
    name = given.function.name if given.function else None
    if not any(tool.type == kind and getattr(tool, "name", None) == name for tool in tools):
        raise BadRequest(f"'{param}' names '{name or given.type}', which is not among the tools.", param)
    return ToolChoice(mode="required", type=kind, name=name)


def _check_schema(prepare: Callable[[Json], Enforced], schema: Json, strict: bool, what: str, param: str) -> None:
    try:
        gap = prepare(schema).gap
    except SchemaError as error:
        raise BadRequest(f"Invalid schema for {what}: {error}.", param, "invalid_function_parameters") from error
    if gap and strict:
        raise BadRequest(
            f"The strict schema for {what} cannot be enforced: {gap}", param, "invalid_function_parameters"
        )


def render_tool(tool: Tool, dialect: Dialect) -> Json:
    if isinstance(tool, FunctionTool):
        return {"type": "function", "function": tool.model_dump(exclude={"type"}, exclude_none=True)}
    if isinstance(tool, CodeTool) or dialect.v1:
        return {"type": tool_type(tool.type, dialect)}
    options: Json = {"max_num_results": tool.max_results} if tool.max_results else {}
    if tool.ranker:
        options["ranking_options"] = render_ranking(tool)
    return {"type": "file_search"} | ({"file_search": options} if options else {})


def render_ranking(tool: SearchTool | None) -> Json:
    ranker = tool.ranker if tool and tool.ranker == "default_2024_08_21" else "auto"
    return {"ranker": ranker, "score_threshold": (tool and tool.score_threshold) or 0}


def render_choice(choice: ToolChoice, dialect: Dialect) -> Json | str:
    if choice.type is None:
        return choice.mode
    return {"type": tool_type(choice.type, dialect)} | ({"function": {"name": choice.name}} if choice.name else {})


def tool_type(stored: str, dialect: Dialect) -> str:
    return "retrieval" if dialect.v1 and stored == "file_search" else stored
