"""A model as a file describes it: it names the variables that hold its secrets, and never the secrets."""

from typing import Self

from pydantic import Field, model_validator

from tools_app import limits
from tools_app.apis import SCRIPTED
from tools_app.apis.scripted.script import Script
from tools_app.loop.values import LINE, Value


class FileModel(Value):
    name: str = Field(default="", max_length=limits.NAME_CHARS, pattern=LINE)
    api: str
    base_url: str = Field(default="", max_length=2000)
    model: str = Field(default="", max_length=limits.NAME_CHARS * 2, pattern=LINE)
    key_env: str = ""
    # For each secret header, the variable that holds its value.
    header_env: dict[str, str] = {}
    script: Script = Script()

    @model_validator(mode="after")
    def _is_named(self) -> Self:
        if self.api != SCRIPTED and not self.model:
            raise ValueError("name the `model` that the server should use")
        return self
