"""The base class and the field types of all messages."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

LONGEST_LABEL = 200

Id = Annotated[str, Field(pattern=r"^[0-9A-Za-z_-]{1,64}$")]
Count = Annotated[int, Field(ge=0, lt=2**53)]
# Microseconds since 1970, from about the year 70 to the year 9900.
Moment = Annotated[int, Field(gt=-6 * 10**16, lt=25 * 10**16)]
Label = Annotated[str, Field(max_length=LONGEST_LABEL, pattern=r"^[^\x00]*$")]


class Message(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        ser_json_bytes="base64",
        val_json_bytes="base64",
        hide_input_in_errors=True,
    )

    def encode(self) -> bytes:
        return self.__pydantic_serializer__.to_json(self, exclude_defaults=True)


def label(text: str) -> str:
    """The text, cut and cleaned to fit a `Label`."""
    return text.replace("\0", "")[:LONGEST_LABEL]
