"""A client for an OpenAI-compatible chat completions endpoint. Every server error is raised as a `Failure`."""

import asyncio
import json
import os
from contextlib import suppress
from typing import Any, NamedTuple

import httpx2

from pagegate.config.settings import ModelSettings
from pagegate.core.errors import Failure

type JsonObject = dict[str, Any]

MAX_RESPONSE_BYTES = 1_000_000  # Small, because the host parses the response on its event loop.
MAX_ERROR_DETAIL_LENGTH = 300
KEY_SUBSTRING_LENGTH = 6  # A word in an error message is redacted if it has a substring of the API key this long.
RETRYABLE_STATUSES = frozenset([408, 409, 429, *range(500, 600)])
DEFAULT_RETRY_DELAY_SECONDS = 0.5


class ToolCall(NamedTuple):
    name: str
    arguments: object  # Unparsed: the API specifies a JSON string, but some servers send an object.


class Completion(NamedTuple):
    text: str
    tool_calls: list[ToolCall]
    is_truncated: bool


class RequestRejected(Failure):
    """The server rejected the request. It may accept a shorter one, or one with fewer fields."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__("model_failed", f"The model server returned HTTP {status}: {detail}")


class _HttpResponse(NamedTuple):
    status: int
    headers: httpx2.Headers
    body: bytes


class ChatClient:
    def __init__(self, settings: ModelSettings, http: httpx2.AsyncClient) -> None:
        self._settings = settings
        self._http = http
        self._api_key = _read_api_key(settings.api_key_env)
        self.token_limit_field = "max_tokens"

    async def create_completion(self, messages: list[JsonObject], tools: list[JsonObject]) -> Completion:
        """Request one completion. The caller enforces the timeout."""
        payload = {
            "model": self._settings.name,
            "messages": messages,
            self.token_limit_field: self._settings.max_tokens,
        }
        if tools:
            payload["tools"] = tools
        try:
            response = await self._post_with_retry(payload)
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError) as error:
            detail = self._format_error_detail(str(error) or type(error).__name__)
            raise Failure("model_failed", f"The model server could not be reached: {detail}") from None
        if not httpx2.codes.is_success(response.status):
            raise RequestRejected(response.status, self._format_error_detail(_parse_error_body(response.body)))
        try:
            data = json.loads(response.body)
            if data.get("error") and not data.get("choices"):  # Some gateways and servers send errors with status 200.
                raise RequestRejected(response.status, self._format_error_detail(data["error"]))
            return _parse_choice(data["choices"][0])
        except ValueError, LookupError, TypeError, AttributeError, RecursionError:
            raise Failure("model_failed", "The model server's response is not a chat completion.") from None

    async def _post_with_retry(self, payload: JsonObject) -> _HttpResponse:
        """Retry once after a connection error or a status in RETRYABLE_STATUSES."""
        try:
            response = await self._post_json(payload)
        except httpx2.RequestError:
            delay = DEFAULT_RETRY_DELAY_SECONDS
        else:
            delay = _parse_retry_delay(response.headers)
            # Waiting out a longer delay would replace the server's error message with a timeout.
            if response.status not in RETRYABLE_STATUSES or delay >= self._settings.timeout:
                return response
        await asyncio.sleep(delay)
        return await self._post_json(payload)

    async def _post_json(self, payload: JsonObject) -> _HttpResponse:
        url = _build_completions_url(self._settings.base_url)
        headers = {"Accept": "application/json"}
        if self._api_key:
            headers["Authorization"] = f"Bearer {self._api_key}"
        body = bytearray()
        # A redirect would send page text to a server that the user did not configure.
        async with self._http.stream(
            "POST", url, json=payload, headers=headers, timeout=None, follow_redirects=False
        ) as response:
            async for chunk in response.aiter_bytes():
                body += chunk
                if len(body) > MAX_RESPONSE_BYTES:
                    raise Failure("model_failed", f"The model server's response is over {MAX_RESPONSE_BYTES:,} bytes.")
        return _HttpResponse(response.status_code, response.headers, bytes(body))

    def _format_error_detail(self, error: object) -> str:
        text = str(error.get("message", error) if isinstance(error, dict) else error or "no reason given")
        words = text[: 10 * MAX_ERROR_DETAIL_LENGTH].split()
        if key := self._api_key:  # Servers echo a rejected key, whole or with its middle masked.
            offsets = range(max(len(key) - KEY_SUBSTRING_LENGTH, 0) + 1)
            substrings = {key[offset : offset + KEY_SUBSTRING_LENGTH] for offset in offsets}
            words = ["[key]" if any(substring in word for substring in substrings) else word for word in words]
        return " ".join(words)[:MAX_ERROR_DETAIL_LENGTH].encode(errors="replace").decode()


def _build_completions_url(base_url: str) -> str:
    """`base_url` may already end in /chat/completions, and may have a query such as Azure's `api-version`."""
    url, separator, query = base_url.partition("?")
    return f"{url.rstrip('/').removesuffix('/chat/completions')}/chat/completions{separator}{query}"


def _read_api_key(variable_name: str | None) -> str:
    if not variable_name:
        return ""
    key = os.environ.get(variable_name, "").strip()
    if not (key and key.isascii() and key.isprintable()):
        # The message omits `variable_name`, because users paste the key itself into that setting.
        raise Failure("model_failed", "The host has no usable key in the variable named by model.api_key_env.")
    return key


def _parse_retry_delay(headers: httpx2.Headers) -> float:
    """Return the delay in seconds that the server requests, or the default."""
    for name, units_per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            if (delay := float(headers.get(name, "")) / units_per_second) > 0:
                return delay
    return DEFAULT_RETRY_DELAY_SECONDS


def _parse_error_body(body: bytes) -> object:
    """Return the `error` member of a JSON body, else the whole body."""
    try:
        data = json.loads(body)
    except ValueError, RecursionError:
        return body.decode(errors="replace").strip()
    return data.get("error", data) if isinstance(data, dict) else data


def _parse_choice(choice: JsonObject) -> Completion:
    message, finish_reason = choice["message"], choice.get("finish_reason")
    if message.get("refusal") or finish_reason == "content_filter":
        raise Failure("model_failed", "The model refused the prompt, or a content filter blocked its answer.")
    text = message.get("content") or ""
    if not isinstance(text, str):
        text = "".join(part["text"] for part in text if part["type"] == "text")
    functions = [tool_call["function"] for tool_call in message.get("tool_calls") or ()]
    tool_calls = [ToolCall(str(function.get("name")), function.get("arguments")) for function in functions]
    return Completion(text, tool_calls, finish_reason == "length")
