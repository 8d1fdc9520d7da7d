"""Validate tool arguments, and coerce the malformed values that models send if they are unambiguous."""

import json
import re
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from pagegate.core.errors import Failure
from pagegate.core.urls import strip_url_delimiters

_MAX_COERCED_URLS = 100  # The upper bound of the `max_urls` setting.
_MAX_REPORTED_ERRORS = 5
_HTTP_SCHEME = re.compile("https?://", re.I)
_OMITTED_SCHEMA_KEYWORDS = frozenset(["title", "pattern", "maxLength", "minLength", "minItems", "minimum"])


def _coerce_url_list(value: object) -> object:
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or len(items) > _MAX_COERCED_URLS:
        return value
    return [url for item in items for url in (_split_urls(item) if isinstance(item, str) else [item])]


def _split_urls(text: str) -> list[object]:
    """Split a string that holds several URLs. Parsed as one URL, it would leak the others to the first hostname."""
    with suppress(ValueError, RecursionError):
        if isinstance(parsed := json.loads(text), list):
            return parsed
    content = text.strip()
    if is_bracketed := content.startswith("[") and content.endswith("]"):
        content = content[1:-1].replace("','", "' '")
    # A comma without whitespace is not a separator, because valid URLs embed other URLs after one.
    tokens = [token.removesuffix(",") for token in content.split()]

    def is_url(token: str) -> bool:
        # A token with no scheme and no quotes may be the rest of a path that contains a space.
        return bool(_HTTP_SCHEME.match(strip_url_delimiters(token))) or (is_bracketed and token[:1] == "'" == token[-1])

    if tokens and all(map(is_url, tokens)) and (is_bracketed or len(tokens) > 1):
        return list(tokens)
    return [text]


def _reject_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


def _strip_string(value: object) -> object:
    return value.strip() if isinstance(value, str) else value


# Not `type` statements: pydantic would move those to `$defs`, which `build_input_schema` drops.
UrlList = Annotated[list[str], Field(min_length=1, fail_fast=True), BeforeValidator(_coerce_url_list)]
PositiveInt = Annotated[int, Field(ge=1), BeforeValidator(_reject_boolean)]
Offset = Annotated[int, Field(ge=0), BeforeValidator(_reject_boolean)]
HeaderValue = Annotated[str, Field(pattern=r"^[ -~]+$", max_length=1000), BeforeValidator(_strip_string)]


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True)

    @classmethod
    def parse_values(cls, raw_values: dict[str, Any]) -> Self:
        # Models send null or "" for arguments that they mean to omit.
        values = {name: value for name, value in raw_values.items() if _strip_string(value) not in (None, "")}
        if "urls" in cls.model_fields and "url" in values and "urls" not in values:
            values["urls"] = values.pop("url")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            messages = map(cls._format_error, error.errors()[:_MAX_REPORTED_ERRORS])
            raise Failure("invalid_arguments", " ".join(messages)) from None

    @classmethod
    def build_input_schema(cls) -> dict[str, Any]:
        """Return the JSON Schema without the keywords that cost tokens and do not help a model."""
        schema = cls.model_json_schema()
        properties = {}
        for name, field in schema["properties"].items():
            keywords = field.pop("anyOf", [{}])[0] | field
            properties[name] = {
                keyword: value
                for keyword, value in keywords.items()
                if keyword not in _OMITTED_SCHEMA_KEYWORDS and value not in (None, False)
            }
        return {"type": "object", "properties": properties, "required": schema["required"]}

    @classmethod
    def _format_error(cls, error: ErrorDetails) -> str:
        name = ".".join(map(str, error["loc"]))[:60]
        if error["type"] == "extra_forbidden":
            return f"Unknown argument {name!r}; expected {', '.join(cls.model_fields)}."
        if error["type"] == "missing":
            return f"{name} is required."
        if error["type"] == "string_pattern_mismatch":
            return f"{name} must be one line of ASCII text."
        return f"{name}: {error['msg'].removeprefix('Value error, ')}."
