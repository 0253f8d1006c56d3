"""What each call may hold. Anything else is refused, since ignoring it would change the meaning."""

from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field

from lapel.errors import InputError
from lapel.memory import MAX_RESULTS
from lapel.types.inputs import ASSISTANT, CAPTURE_YEARS, ME, Turn
from lapel.types.scopes import Scope
from lapel_web.mem0.auth import unsupported
from lapel_web.mem0.filters import IDS

Json = dict[str, Any]
_MOST_AT_ONCE = 1000


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    # Mem0's older examples pass these. They are accepted, and change nothing.
    version: Literal["v2", "v3"] = "v3"
    output_format: Literal["v1.1"] = "v1.1"


class ChatMessage(BaseModel):
    role: Literal["user", "assistant", "tool", "system", "developer"] = "user"
    content: Any
    name: str | None = None

    @property
    def text(self) -> str:
        if self.content is None or isinstance(self.content, str):
            return self.content or ""
        parts = self.content if isinstance(self.content, list) else [self.content]
        texts = [part.get("text") if isinstance(part, dict) else None for part in parts]
        if not all(isinstance(text, str) for text in texts):
            raise InputError("A message's content must be text: send pictures to the hub as frames")
        return "\n".join(map(str, texts))


class AddRequest(_Request):
    messages: Annotated[list[ChatMessage], Field(max_length=_MOST_AT_ONCE)]
    user_id: str | None = None
    agent_id: str | None = None
    run_id: str | None = None
    filters: Json = {}
    metadata: Json = {}
    infer: bool = True
    timestamp: Any = None
    keep_in_cloud: bool = False
    async_mode: bool = False
    """Ignored: it allows the result to come later, and it always comes at once."""

    @property
    def scope(self) -> Scope:
        ids = self.model_dump(include={*IDS}, exclude_none=True)
        for name, id in self.filters.items():
            if name not in IDS:
                raise unsupported("filter", name)
            if ids.setdefault(name, id) != id:
                raise InputError(f"`{name}` is given twice, and differs")
        return Scope(**ids)

    def turns(self, zone: tzinfo) -> list[Turn]:
        """The messages as turns. System prompts are left out, since nobody said them."""
        at = None if self.timestamp is None else capture_time(self.timestamp, zone)
        said = [each for each in self.messages if each.role not in ("system", "developer")]
        turns = [
            Turn(each.text, (each.name or ME) if each.role == "user" else ASSISTANT, at)
            for each in said
            if each.text.strip()
        ]
        if not turns:
            raise InputError("There is nothing to add: send a user's or an assistant's text")
        return turns


class _ReadRequest(_Request):
    filters: Json = {}
    fields: list[str] | None = None
    latest_only: bool = True
    show_expired: bool = False
    """Nothing expires, so either way gives the same."""


class SearchRequest(_ReadRequest):
    query: Annotated[str, Field(max_length=10_000)]
    metadata: Json = {}
    top_k: int = Field(10, ge=1, le=MAX_RESULTS, validation_alias=AliasChoices("top_k", "limit"))
    threshold: Annotated[float, Field(ge=0, le=1)] = 0.0
    rerank: bool = False
    keyword_search: bool = True


class ListRequest(_ReadRequest):
    start_date: str | None = None
    end_date: str | None = None


class UpdateRequest(_Request):
    text: str | None = None
    metadata: Json | None = None
    keep_in_cloud: bool = False
    timestamp: Any = None


class BatchItem(UpdateRequest):
    memory_id: str


class BatchRequest(_Request):
    memories: Annotated[list[BatchItem], Field(max_length=_MOST_AT_ONCE)]


def capture_time(given: object, zone: tzinfo) -> datetime:
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(given, str):
            at = datetime.fromisoformat(given)
            at = at if at.tzinfo else at.replace(tzinfo=UTC).astimezone(zone)
        else:
            at = datetime.fromtimestamp(given if isinstance(given, int | float) else 1e99, zone)
        if at.year in CAPTURE_YEARS and not isinstance(given, bool):
            return at
    raise InputError("Give `timestamp` in seconds since 1970, or in ISO 8601")
