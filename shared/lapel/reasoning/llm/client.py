"""Chat completions that must come back as JSON of a given shape."""

import re
import threading
from concurrent.futures import Future, wait
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any, Self, TypeVar

import httpx
from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
)

from lapel.errors import LlmError, LlmUnavailableError
from lapel.reasoning.llm.dialect import Dialect
from lapel.settings import LlmSettings

_STOP_LOOK_SECONDS = 0.1
_REFUSALS = (400, 413, 422)
_OVERFLOW = re.compile(r"context.(?:length|size|window)|too long|too many tokens|input token count")
_THOUGHTS = re.compile(r"(?s).*</(?:think|thought)>|\s*<(?:think|thought)>.*")
"""A template may have opened the block, and a reply that was cut does not close it."""


class LlmStoppedError(Exception):
    """A request was abandoned because its host is stopping. The endpoint is not at fault."""


class LlmLengthError(LlmError):
    """The prompt or the reply did not fit. Asking about less may work."""


class LlmBusyError(LlmUnavailableError):
    """The endpoint asks for a pause."""

    def __init__(self, message: str, retry_after: timedelta | None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class LlmReply(BaseModel):
    """The shape of a reply.

    Give every list a `max_length`, or a small model may never close it, and keep strings under
    2,000 characters, past which llama.cpp cannot build its grammar.
    """

    model_config = ConfigDict(frozen=True, json_schema_extra={"additionalProperties": False})

    @field_validator("*", mode="wrap")
    @classmethod
    def _usable_items(cls, value: Any, validated: ValidatorFunctionWrapHandler) -> Any:
        """Where no server enforces the schema, one bad item should not cost the whole reply."""
        if not isinstance(value, list):
            return validated(value)
        kept = validated([])
        for item in value:
            with suppress(ValidationError):
                kept = validated([*kept, item])
        return kept


R = TypeVar("R", bound=LlmReply)


class _Message(BaseModel):
    content: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None

    @property
    def answer(self) -> str:
        content = self.content or ""
        thoughts = _THOUGHTS.match(content)
        return content[thoughts.end() if thoughts else 0 :].strip()

    @property
    def has_thoughts(self) -> bool:
        return bool(self.reasoning or self.reasoning_content or _THOUGHTS.match(self.content or ""))


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Completion(BaseModel):
    choices: list[_Choice]


@dataclass(slots=True)
class _Learnt:
    """Shared by a client and its copies."""

    dialect: Dialect


class Llm:
    def __init__(
        self,
        settings: LlmSettings,
        api_key: str | None = None,
        transport: httpx.BaseTransport | None = None,
    ) -> None:
        self.settings = settings
        self._stopping: threading.Event | None = None
        self._learnt = _Learnt(Dialect.of(settings))
        self._client = httpx.Client(
            base_url=settings.url or "",
            headers={b"Authorization": f"Bearer {api_key}".encode(errors="replace")}
            if api_key
            else None,
            timeout=settings.timeout,
            transport=transport,
            # No proxy may come between the hub and its own endpoint.
            trust_env=not (settings.on_loopback or settings.trusted),
        )

    def close(self) -> None:
        self._client.close()

    def until(self, stopping: threading.Event) -> Self:
        """The same client, whose requests raise `LlmStoppedError` while `stopping` is set."""
        stoppable = copy(self)
        stoppable._stopping = stopping
        return stoppable

    def pause(self, length: timedelta) -> None:
        if (self._stopping or threading.Event()).wait(length.total_seconds()):
            raise LlmStoppedError

    def ask(self, instructions: str, data: str, shape: type[R]) -> R:
        """No error quotes the reply, which may quote memories."""
        dialect = self._learnt.dialect
        while True:
            response = self._post(dialect.request(self.settings, instructions, data, shape))
            error: LlmError
            if response.status_code in _REFUSALS:
                error, mended = _refusal(response, dialect)
            elif (choice := _choice(response)).finish_reason == "length":
                error = LlmLengthError("The LLM's reply was cut short (llm.max_tokens)")
                thought = choice.message.has_thoughts or not choice.message.answer
                mended = dialect.thinking_less() if thought else dialect
            elif (reply := _parsed(choice.message.answer, shape)) is None:
                error = LlmError("The LLM's reply was not the JSON that was asked for")
                mended = replace(dialect, schema_in_prompt=True)
            else:
                if choice.message.has_thoughts:
                    self._learnt.dialect = replace(dialect, thinks=True)
                return reply
            if mended == dialect:
                raise error
            dialect = self._learnt.dialect = mended

    def _send(self, body: dict[str, Any]) -> httpx.Response:
        client, stopping = self._client, self._stopping
        if stopping is None:
            return client.post("chat/completions", json=body)
        # A blocked read cannot be interrupted, so it is left to a thread that nobody joins.
        response: Future[httpx.Response] = Future()

        def send() -> None:
            try:
                response.set_result(client.post("chat/completions", json=body))
            except BaseException as error:  # noqa: BLE001  (`result` raises it in the caller)
                response.set_exception(error)

        if not stopping.is_set():
            threading.Thread(target=send, name="lapel-llm-request", daemon=True).start()
        while not stopping.is_set():
            if wait([response], _STOP_LOOK_SECONDS).done:
                return response.result()
        raise LlmStoppedError

    def _post(self, body: dict[str, Any]) -> httpx.Response:
        """A success, or a refusal of this one request."""
        try:
            response = self._send(body)
        except httpx.TimeoutException:
            seconds = f"{self.settings.timeout:g}"
            raise LlmUnavailableError(
                f"The LLM did not answer in {seconds} s (llm.timeout)"
            ) from None
        except httpx.HTTPError:
            raise LlmUnavailableError(f"The LLM at {self.settings.url} cannot be reached") from None
        status = response.status_code
        if response.is_success or status in _REFUSALS:
            return response
        hints = {401: "llm.api_key", 403: "llm.api_key", 404: "llm.url and llm.model"}
        message = f"The LLM answered HTTP {status}" + (
            f": check {hints[status]}" if status in hints else ""
        )
        retry_after = _retry_after(response.headers.get("Retry-After", ""))
        if status == httpx.codes.TOO_MANY_REQUESTS or retry_after is not None:
            raise LlmBusyError(message, retry_after)
        raise LlmUnavailableError(message)


def _choice(response: httpx.Response) -> _Choice:
    try:
        return _Completion.model_validate_json(response.content).choices[0]
    except (ValidationError, IndexError):
        raise LlmUnavailableError("The LLM's reply is no chat completion: check llm.url") from None


def _parsed(answer: str, shape: type[R]) -> R | None:
    """A model that no grammar holds may put a fence or a remark around its JSON."""
    try:
        return shape.model_validate_json(answer[answer.find("{") : answer.rfind("}") + 1])
    except ValidationError:
        return None


def _refusal(response: httpx.Response, dialect: Dialect) -> tuple[LlmError, Dialect]:
    """What went wrong, and the dialect that might mend it."""
    complaint = response.text.lower()
    refused = f"The LLM refused the request (HTTP {response.status_code})"
    if response.status_code == httpx.codes.REQUEST_ENTITY_TOO_LARGE or _OVERFLOW.search(complaint):
        return LlmLengthError(f"{refused}: its context is too short"), dialect
    error = LlmError(f"{refused}: check llm.model and llm.api_key, and the server's log")
    return error, dialect.without(complaint)


def _retry_after(header: str) -> timedelta | None:
    """The header has seconds or a date."""
    with suppress(ValueError, OverflowError):
        return max(timedelta(seconds=float(header)), timedelta())
    with suppress(ValueError, TypeError, OverflowError):
        return max(parsedate_to_datetime(header) - datetime.now(UTC), timedelta())
    return None
