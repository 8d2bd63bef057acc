"""Request fields that several resources share."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, StringConstraints

from offline_assistant.api.routing import Body
from offline_assistant.store.records import Chunking

MAX_FILES = MAX_MESSAGES = 10_000
_MAX_CONDITIONS = 100

_Key = Annotated[str, StringConstraints(max_length=64)]
_Value = Annotated[str, StringConstraints(max_length=512)]
Metadata = Annotated[dict[_Key, _Value], Field(max_length=16)]
Attributes = Annotated[dict[_Key, _Value | bool | int | float], Field(max_length=16)]
FileIds = Annotated[list[str], Field(max_length=MAX_FILES)]
Instructions = Annotated[str, StringConstraints(max_length=256_000)]
Temperature = Annotated[float, Field(ge=0, le=2)]
Share = Annotated[float, Field(ge=0, le=1)]
ResultCount = Annotated[int, Field(ge=1, le=50)]
Count = Annotated[int, Field(ge=1, le=2**31)]
ReasoningEffort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]


def refusing(reason: str, *allowed: Any) -> Any:
    """For a field that is honoured only at the values which ask for nothing."""

    def check(value: Any) -> Any:
        if value is not None and value not in allowed:
            raise ValueError(reason)
        return value

    return AfterValidator(check)


class Labelled(Body):
    """Labels and routing hints for the hosted service. They never change a result, there or here."""

    user: str | None = None
    safety_identifier: str | None = None
    prompt_cache_key: str | None = None
    prompt_cache_retention: str | None = None
    service_tier: str | None = None


class MetadataUpdate(Body):
    metadata: Metadata | None = None

    def applied_to(self, metadata: dict[str, str]) -> dict[str, str]:
        return metadata if self.metadata is None else self.metadata


class _StaticSizes(Body):
    max_chunk_size_tokens: Annotated[int, Field(ge=100, le=4096)]
    chunk_overlap_tokens: Annotated[int, Field(ge=0)]


def _half_at_most(sizes: _StaticSizes) -> _StaticSizes:
    if sizes.chunk_overlap_tokens * 2 > sizes.max_chunk_size_tokens:
        raise ValueError("chunk_overlap_tokens may be at most half of max_chunk_size_tokens")
    return sizes


class _AutoChunking(Body):
    type: Literal["auto"]


class _StaticChunking(Body):
    type: Literal["static"]
    static: Annotated[_StaticSizes, AfterValidator(_half_at_most)]


class Chunked(Body):
    chunking_strategy: Annotated[_AutoChunking | _StaticChunking, Field(discriminator="type")] | None = None

    @property
    def chunking(self) -> Chunking | None:
        if not isinstance(self.chunking_strategy, _StaticChunking):
            return None
        sizes = self.chunking_strategy.static
        return Chunking(max_tokens=sizes.max_chunk_size_tokens, overlap_tokens=sizes.chunk_overlap_tokens)


class RankingOptions(Body):
    ranker: Literal["auto", "none", "default_2024_08_21", "default-2024-11-15"] = "auto"
    score_threshold: Share = 0


class _Comparison(Body):
    type: Literal["eq", "ne", "gt", "gte", "lt", "lte"]
    key: str
    value: str | bool | int | float


class _Membership(Body):
    type: Literal["in", "nin"]
    key: str
    value: Annotated[list[str | bool | int | float], Field(max_length=MAX_FILES)]


class _Compound(Body):
    type: Literal["and", "or"]
    filters: Annotated[list["Filter"], Field(max_length=_MAX_CONDITIONS)]


Filter = Annotated[_Comparison | _Membership | _Compound, Field(discriminator="type")]
