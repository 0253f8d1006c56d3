"""What one endpoint accepts. "OpenAI-compatible" ones differ, and tell how only by refusing."""

import json
import re
from dataclasses import dataclass, replace
from typing import Any, Self

from pydantic import BaseModel

from lapel.settings import LlmSettings

_THINKING = re.compile(r"reasoning.effort|\bthink")
_SCHEMA = re.compile(r"response.format|json.schema|structured output")


@dataclass(frozen=True, slots=True)
class Dialect:
    """Each change gives something up, so a request is sent again only a few times."""

    limits: tuple[str, ...] = ("max_tokens", "max_completion_tokens")
    """The names that are left to try for a reply's length. The first is sent."""
    temperature: bool = True
    response_format: bool = True
    schema_in_prompt: bool = False
    thinks: bool = False
    efforts: tuple[str, ...] = ("none", "low")
    """The same for `reasoning_effort`, which is sent only to a model that `thinks`."""

    @classmethod
    def of(cls, settings: LlmSettings) -> Self:
        """Ollama's cloud takes `response_format` without complaint, and ignores it."""
        ignored = settings.is_forwarded
        return cls(response_format=not ignored, schema_in_prompt=ignored)

    def request(
        self, settings: LlmSettings, instructions: str, data: str, shape: type[BaseModel]
    ) -> dict[str, Any]:
        schema = shape.model_json_schema()
        if self.schema_in_prompt:
            compact = json.dumps(schema, separators=(",", ":"))
            instructions += f"\nThe reply has to follow this JSON schema: {compact}"
        body: dict[str, Any] = {
            "model": settings.model,
            "messages": [
                {"role": "system", "content": instructions},
                {"role": "user", "content": data},
            ],
        }
        if self.response_format:
            named = {"name": shape.__name__, "strict": True, "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": named}
        if self.limits:
            body[self.limits[0]] = settings.max_tokens
        if self.temperature:
            body["temperature"] = 0
        if self.thinks and self.efforts:
            body["reasoning_effort"] = self.efforts[0]
        return body

    def without(self, complaint: str) -> Self:
        """Less the option that a refusal names. Unchanged if it names none that was sent."""
        if self.limits and self.limits[0] in complaint:
            return replace(self, limits=self.limits[1:])
        if self.temperature and "temperature" in complaint:
            return replace(self, temperature=False)
        if self.thinks and self.efforts and _THINKING.search(complaint):
            return replace(self, efforts=self.efforts[1:])
        if self.response_format and _SCHEMA.search(complaint):
            return replace(self, response_format=False, schema_in_prompt=True)
        return self

    def thinking_less(self) -> Self:
        """After thoughts have used up a reply. Some models ignore "none", and obey "low"."""
        if self.thinks and len(self.efforts) > 1:
            return replace(self, efforts=self.efforts[1:])
        return replace(self, thinks=True)
