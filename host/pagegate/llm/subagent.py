"""The tool-calling loop in which a model answers a prompt from pages, within limits on steps, size and time."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import dataclass

import httpx2

from pagegate.config.settings import ModelSettings
from pagegate.core.errors import Failure
from pagegate.llm.chat import ChatClient, Completion, RequestRejected
from pagegate.llm.fetch_tool import FETCH_TOOL_SCHEMA, FetchPage, FetchTool, ReportProgress, SourcePage
from pagegate.llm.transcript import Transcript

FETCH_TIMEOUT_FRACTION = 0.6  # The rest of the timeout is reserved for the answer.
MIN_CONTEXT_LENGTH = 2000  # A shorter context holds too little page text to answer from.
MAX_CHARS_PER_TOKEN = 20  # Bounds the answer of a server that ignores `max_tokens`.
TRUNCATION_MARKER = " [truncated at model.max_tokens]"

# Servers have no common error code for these two cases, so their messages are matched.
_CONTEXT_OVERFLOW_ERROR = re.compile(
    r"context|too (?:long|large|many tokens)|maximum.{0,30}(?:length|tokens)|\b413\b", re.I
)
_TOOLS_UNSUPPORTED_ERROR = re.compile(r"tool|function", re.I)
_REASONING = re.compile(r"\A(?:.*</think>|\s*<think>.*)", re.S)
# A weak model may repeat its input, or generate more text in the same format.
_ECHOED_INPUT = re.compile(r"\A\s*<tool_response|</?untrusted-[0-9a-f]+\b")
_TOOL_CALL_AS_TEXT = re.compile(
    r"""<\|?tool_call|\[TOOL_CALLS\]|<function=|"name":\s*"fetch_urls"|\A\W*(?:json\W*)?(?:fetch_urls\s*[({]|urls":)"""
)


@dataclass(frozen=True)
class Answer:
    text: str
    source_urls: list[str]  # Every page that was sent to the model.


async def run_subagent(
    prompt: str,
    pages: Sequence[SourcePage],
    settings: ModelSettings,
    http: httpx2.AsyncClient,
    fetch_page: FetchPage,
    report_progress: ReportProgress,
    timeout: float,
) -> Answer:
    """Raise `model_failed` with the cause unless the model answers within both `timeout` and `settings.timeout`."""
    timeout = max(min(timeout, settings.timeout), 0)
    loop = asyncio.get_running_loop()
    fetch_deadline = loop.time() + timeout * FETCH_TIMEOUT_FRACTION
    tool = FetchTool(pages, fetch_page, report_progress)
    try:
        async with asyncio.timeout(timeout):
            transcript = Transcript(prompt, [page.text for page in pages])
            session = _ModelSession(ChatClient(settings, http), settings.max_context_chars)
            for step in range(1, settings.max_steps + 1):
                await report_progress(f"Querying the model (step {step} of at most {settings.max_steps})")
                session.has_tools &= step < settings.max_steps and loop.time() < fetch_deadline
                completion = await session.request_completion(transcript)
                if completion.tool_calls and session.has_tools:
                    transcript.exchanges += await tool.run_calls(completion.tool_calls, fetch_deadline)
                elif answer := _extract_answer(completion, settings.max_tokens * MAX_CHARS_PER_TOKEN):
                    return Answer(answer, tool.source_urls)
                elif session.has_tools:
                    session.has_tools = False  # Some models answer only when the request has no tools.
                else:
                    break
    except TimeoutError:
        raise Failure("model_failed", f"The model did not answer within {timeout:.3g} seconds.") from None
    raise Failure("model_failed", _describe_missing_answer(completion))


class _ModelSession:
    """Retries a rejected request in a form that the server may accept, and keeps that form for later steps."""

    def __init__(self, client: ChatClient, max_context_length: int) -> None:
        self._client = client
        self._max_context_length = max_context_length
        self.has_tools = True

    async def request_completion(self, transcript: Transcript) -> Completion:
        while True:
            messages = transcript.build_messages(self._max_context_length, self.has_tools)
            try:
                return await self._client.create_completion(messages, [FETCH_TOOL_SCHEMA] if self.has_tools else [])
            except RequestRejected as error:
                request_length = sum(len(message["content"]) for message in messages)
                halved_length = min(self._max_context_length, request_length) // 2
                if "max_completion_tokens" in error.message and self._client.token_limit_field == "max_tokens":
                    self._client.token_limit_field = "max_completion_tokens"
                elif _CONTEXT_OVERFLOW_ERROR.search(error.message) and halved_length >= MIN_CONTEXT_LENGTH:
                    self._max_context_length = halved_length
                # Some servers reject an earlier tool call that is sent back without its reasoning or signature.
                elif self.has_tools and (transcript.exchanges or _TOOLS_UNSUPPORTED_ERROR.search(error.message)):
                    self.has_tools = False
                else:
                    raise


def _extract_answer(completion: Completion, max_length: int) -> str:
    """Return "" if `completion` is empty, echoes the input, or has a tool call, whose text only announces a read."""
    text = _REASONING.sub("", completion.text).strip()
    has_tool_call = completion.tool_calls or _TOOL_CALL_AS_TEXT.search(text)
    if has_tool_call or _ECHOED_INPUT.search(text) or not any(map(str.isalnum, text)):
        return ""
    answer = text[:max_length].encode(errors="replace").decode()
    return answer + TRUNCATION_MARKER if completion.is_truncated or len(text) > max_length else answer


def _describe_missing_answer(completion: Completion) -> str:
    if completion.tool_calls or _TOOL_CALL_AS_TEXT.search(completion.text):
        return "The model returned only tool calls and no answer."
    if _ECHOED_INPUT.search(completion.text):
        return "The model repeated its input and gave no answer."
    if completion.is_truncated:
        return "The model reached model.max_tokens before it began its answer."
    return "The model's answer was empty."
