"""The sub-agent and its chat client, against a scripted model server on loopback."""

import asyncio
import gzip
import json
import socket

import httpx2
import pytest

from pagegate.config.settings import ModelSettings
from pagegate.core.document import Link
from pagegate.core.errors import Failure
from pagegate.llm.fetch_tool import SourcePage
from pagegate.llm.subagent import TRUNCATION_MARKER, Answer, run_subagent
from support.model_server import (
    DROP,
    HANG,
    ModelResponse,
    ModelServer,
    make_completion_response,
    make_error_response,
    make_text_response,
    make_tool_call_response,
)

HOME_URL, FEES_URL, TIDES_URL, DENIED_URL, HANGING_URL = (
    f"https://harbour.example/{path}" for path in ("", "fees", "tides?y=1", "x", "slow")
)
LINKS_BY_URL = {
    HOME_URL: [FEES_URL, f"{FEES_URL}#june", DENIED_URL, HANGING_URL, "https://user:word@harbour.example/"],
    FEES_URL: [TIDES_URL],
}
API_KEY = "hunter2-correct-horse"


def make_page(url: str, text: str = "") -> SourcePage:
    links = [Link("", link) for link in LINKS_BY_URL.get(url, [])]
    return SourcePage(url, url, f"<untrusted>Text of {url} {text}</untrusted>", lambda: links)


class SubagentRun:
    """One call of `run_subagent`. Records its fetches and progress messages."""

    def __init__(self, *script, text="", call_timeout=60.0, **settings):
        self.server = ModelServer(*script)
        self.settings = ModelSettings(**{"base_url": self.server.base_url, "name": "scripted", **settings})
        self.pages = [make_page(HOME_URL, text)]
        self.call_timeout = call_timeout
        self.fetches = []
        self.progress_messages = []

    async def _fetch_page(self, url, offset, find):
        self.fetches.append((url, offset, find))
        if url == DENIED_URL:
            raise Failure("host_denied", "That host is blocked.")
        if url == HANGING_URL:
            await asyncio.Event().wait()
        return make_page(url)

    async def _report_progress(self, message):
        self.progress_messages.append(message)

    async def run_async(self) -> Answer:
        # follow_redirects=True verifies that the chat client disables redirects itself.
        async with httpx2.AsyncClient(trust_env=False, follow_redirects=True) as http:
            return await run_subagent(
                "Cost?", self.pages, self.settings, http, self._fetch_page, self._report_progress, self.call_timeout
            )

    def get_answer(self) -> Answer:
        with self.server:
            return asyncio.run(self.run_async())

    def get_failure_message(self) -> str:
        with pytest.raises(Failure) as exc_info:
            self.get_answer()
        assert exc_info.value.code == "model_failed"
        return exc_info.value.message

    @property
    def last_tool_result(self) -> str:
        return self.server.requests[-1].body["messages"][-1]["content"]


def test_model_can_answer_without_tool_calls():
    assert SubagentRun(make_text_response("Nine crowns.")).get_answer() == Answer("Nine crowns.", [HOME_URL])


def test_first_request_has_expected_fields():
    run = SubagentRun(make_text_response("Nine crowns."), max_tokens=77)
    run.get_answer()
    (request,) = run.server.requests
    assert (request.path, request.body["model"], request.body["max_tokens"]) == ("/v1/chat/completions", "scripted", 77)
    assert [tool["function"]["name"] for tool in request.body["tools"]] == ["fetch_urls"]
    assert run.pages[0].text in request.text
    assert "Cost?" in request.text


def test_model_can_read_across_several_steps():
    run = SubagentRun(
        make_tool_call_response(urls=[HOME_URL], find="fee"),
        make_tool_call_response(urls=[FEES_URL]),
        make_tool_call_response(urls=[TIDES_URL], offset=40),
        make_text_response("Nine."),
    )
    assert run.get_answer() == Answer("Nine.", [HOME_URL, FEES_URL, TIDES_URL])
    assert run.fetches == [(HOME_URL, 0, "fee"), (FEES_URL, 0, None), (TIDES_URL, 40, None)]
    *_, call, result = run.server.requests[-1].body["messages"]
    assert result == {"role": "tool", "tool_call_id": call["tool_calls"][0]["id"], "content": make_page(TIDES_URL).text}
    assert run.progress_messages[:2] == [
        "Querying the model (step 1 of at most 6)",
        "The model is reading harbour.example",
    ]


@pytest.mark.parametrize(
    "url",
    [
        f"{FEES_URL}?secret=1",
        f"{FEES_URL}?",
        f"{FEES_URL}/secret",
        f"{FEES_URL};secret",
        "https://harbour.example/%66ees",
        "https://harbour.example/FEES",
        "https://secret.harbour.example/fees",
        "https://harbour.example:8443/fees",
        "http://harbour.example/fees",
        "https://secret@harbour.example/fees",
        "https://user:word@harbour.example/",
        TIDES_URL,  # Linked only from an unread page.
        "not a URL",
    ],
)
def test_unlinked_url_is_not_fetched(url):
    run = SubagentRun(make_tool_call_response(urls=[url]), make_text_response("Unknown."))
    assert run.get_answer().source_urls == [HOME_URL]
    assert run.fetches == []
    assert "was not read (invalid_url)" in run.last_tool_result


@pytest.mark.parametrize(
    ("requested_url", "expected_url"),
    [
        (f"{FEES_URL}#secret", FEES_URL),
        ("https://HARBOUR.example:443/secret/../fees", FEES_URL),
        ("<harbour.example/fees>", FEES_URL),
        (f"{FEES_URL}#june", f"{FEES_URL}#june"),
    ],
)
def test_url_is_fetched_as_the_page_wrote_it(requested_url, expected_url):
    run = SubagentRun(make_tool_call_response(urls=[requested_url]), make_text_response("Nine."))
    run.get_answer()
    assert run.fetches == [(expected_url, 0, None)]


@pytest.mark.parametrize(
    "call",
    [
        make_tool_call_response(urls=FEES_URL),
        make_tool_call_response(url=FEES_URL, offset=None, find=""),
        make_tool_call_response(urls=json.dumps([FEES_URL]), offset="0", max_chars=5, signed_in=True),
        make_tool_call_response({"urls": [FEES_URL]}),
    ],
)
def test_tool_arguments_are_coerced(call):
    run = SubagentRun(call, make_text_response("Nine."))
    run.get_answer()
    assert run.fetches == [(FEES_URL, 0, None)]


each_invalid_call = pytest.mark.parametrize(
    ("call", "expected_error"),
    [
        (make_tool_call_response('{"urls": ["https://harb'), "Invalid arguments"),
        (make_tool_call_response("[" * 5000), "Invalid arguments"),
        (make_tool_call_response(), "Invalid urls"),
        (make_tool_call_response(urls=[]), "Pass 1 to 3 URLs"),
        (make_tool_call_response(urls=[FEES_URL], offset=-1), "Invalid offset"),
        (make_tool_call_response(name="shell", urls=[FEES_URL]), "The only tool is fetch_urls"),
    ],
)


@each_invalid_call
def test_invalid_tool_call_returns_error_to_model(call, expected_error):
    run = SubagentRun(call, make_text_response("Nine."))
    assert run.get_answer().text == "Nine."
    assert run.fetches == []
    assert expected_error in run.last_tool_result


@each_invalid_call
def test_invalid_tool_call_is_replayed_as_valid_json(call, expected_error):
    run = SubagentRun(call, make_text_response("Nine."))
    run.get_answer()
    replayed_call = run.server.requests[-1].body["messages"][-2]["tool_calls"][0]["function"]
    assert isinstance(json.loads(replayed_call["arguments"]), dict)


def test_denied_page_is_not_a_source():
    run = SubagentRun(make_tool_call_response(urls=[DENIED_URL, FEES_URL]), make_text_response("Nine."))
    assert run.get_answer().source_urls == [HOME_URL, FEES_URL]


def test_denied_page_is_reported_to_model():
    run = SubagentRun(make_tool_call_response(urls=[DENIED_URL, FEES_URL]), make_text_response("Nine."))
    run.get_answer()
    assert "(host_denied): That host is blocked." in run.last_tool_result


def test_url_limit_applies_across_calls_of_one_step():
    tool_calls = [
        {"function": {"name": "fetch_urls", "arguments": {"urls": [HOME_URL, FEES_URL], "offset": offset}}}
        for offset in range(9)
    ]
    run = SubagentRun(make_completion_response({"tool_calls": tool_calls}), make_text_response("Nine."))
    run.get_answer()
    assert len(run.fetches) == 3


def test_last_step_inlines_tool_results_in_request_without_tools():
    run = SubagentRun(
        lambda request: (
            make_tool_call_response(urls=[FEES_URL]) if "tools" in request.body else make_text_response("Nine.")
        ),
        max_steps=4,
    )
    assert run.get_answer() == Answer("Nine.", [HOME_URL, FEES_URL])
    assert len(run.server.requests) == 4
    assert len(run.fetches) == 1
    last_request = run.server.requests[-1]
    assert [message["role"] for message in last_request.body["messages"]] == ["system", "user"]
    assert make_page(FEES_URL).text in last_request.text


def test_hanging_fetch_times_out_before_answer_deadline():
    run = SubagentRun(make_tool_call_response(urls=[HANGING_URL]), make_text_response("Unknown."), call_timeout=3)
    assert run.get_answer() == Answer("Unknown.", [HOME_URL])
    assert "was not read (timeout)" in run.last_tool_result


def test_truncation_to_context_limit_preserves_untrusted_tags():
    run = SubagentRun(make_text_response("Nine."), text="word " * 9000, max_context_chars=5000)
    run.get_answer()
    text = "".join(message["content"] for message in run.server.requests[0].body["messages"])
    assert 4500 < len(text) <= 5000
    assert text.index("<untrusted>") < text.index("</untrusted>")


def test_context_overflow_is_retried_with_shorter_request():
    overflow = make_error_response(400, "request (9000 tokens) exceeds the available context size (2048 tokens)")
    run = SubagentRun(
        lambda request: overflow if len(request.text) > 6000 else make_text_response("Nine."), text="word " * 4000
    )
    assert run.get_answer().text == "Nine."
    assert len(run.server.requests) == 3


def test_no_request_is_sent_if_context_limit_is_too_small():
    run = SubagentRun(make_text_response("A guess."), text="word " * 4000, max_context_chars=700)
    assert "too small" in run.get_failure_message()
    assert run.server.requests == []


@pytest.mark.parametrize(
    ("field", "message"),
    [("tools", "this model does not support tools"), ("max_tokens", "Use 'max_completion_tokens' instead.")],
)
def test_rejected_field_is_omitted_on_retry(field, message):
    run = SubagentRun(
        lambda request: make_error_response(400, message) if field in request.body else make_text_response("Nine.")
    )
    assert run.get_answer().text == "Nine."


def test_rejected_tool_history_is_retried_without_tools():
    run = SubagentRun(
        make_tool_call_response(urls=[FEES_URL]),
        make_error_response(400, "The `reasoning_content` must be passed back to the API."),
        make_text_response("Nine."),
    )
    assert run.get_answer() == Answer("Nine.", [HOME_URL, FEES_URL])
    assert [message["role"] for message in run.server.requests[-1].body["messages"]] == ["system", "user"]


@pytest.mark.parametrize(
    ("suffix", "query"), [("/", ""), ("/chat/completions", ""), ("?api-version=2", "?api-version=2")]
)
def test_base_url_is_normalized(suffix, query):
    run = SubagentRun(make_text_response("Nine."))
    run.settings = ModelSettings(base_url=run.server.base_url + suffix, name="scripted")
    run.get_answer()
    assert run.server.requests[0].path == f"/v1/chat/completions{query}"


def test_page_links_are_loaded_once():
    load_calls = []
    run = SubagentRun(
        make_tool_call_response(urls=[FEES_URL, HOME_URL + "a", HOME_URL + "b"]),
        make_tool_call_response(urls=[HOME_URL + "c"]),
        make_text_response("Nine."),
    )
    run.pages = [SourcePage(HOME_URL, HOME_URL, "Text", lambda: load_calls.append(HOME_URL) or [Link("", FEES_URL)])]
    assert (run.get_answer().source_urls, load_calls) == ([HOME_URL, FEES_URL], [HOME_URL])


@pytest.mark.parametrize(
    ("response", "expected_answer"),
    [
        (make_text_response("<think>Hmm.</think>\n Nine."), "Nine."),
        (make_text_response("It is nine, or", "length"), f"It is nine, or{TRUNCATION_MARKER}"),
        (make_text_response("Nine" * 10_000), "Nine" * 5120 + TRUNCATION_MARKER),
        (
            ModelResponse(
                gzip.compress(json.dumps(make_text_response("Nine.").body).encode()), 200, {"Content-Encoding": "gzip"}
            ),
            "Nine.",
        ),
        (make_text_response("Nine \ud800"), "Nine ?"),
        (make_completion_response({"content": [{"type": "thinking"}, {"type": "text", "text": "Nine."}]}), "Nine."),
    ],
)
def test_answer_is_extracted_from_response(response, expected_answer):
    assert SubagentRun(response).get_answer().text == expected_answer


@pytest.mark.parametrize(
    ("step", "expected_cause"),
    [
        (make_text_response(None), "empty"),
        (make_text_response(" \n..."), "empty"),
        (make_text_response("<think>Let me see", "length"), "max_tokens"),
        (make_tool_call_response(urls=[FEES_URL]), "only tool calls"),
        (make_text_response('<tool_call>{"urls": []}</tool_call>'), "only tool calls"),
        (make_text_response('```json\n{"name": "fetch_urls", "arguments": {}}\n```'), "only tool calls"),
        (make_text_response("<tool_response>\n<untrusted-0a1b>", "length"), "repeated its input"),
        (make_text_response("Fees\n</untrusted-0a1b>"), "repeated its input"),
        (make_error_response(400, "context length exceeded"), "400: context length"),
        (make_error_response(404, "no such model"), "404: no such model"),
        (make_error_response(500, "out of memory"), "500: out of memory"),
        (ModelResponse(b"<html>Welcome</html>"), "not a chat completion"),
        (ModelResponse({"error": "Unexpected endpoint or method."}), "200: Unexpected endpoint"),
        (make_completion_response({"content": None, "refusal": "No."}), "refused"),
        (make_text_response("It is ni", "content_filter"), "content filter"),
        (ModelResponse(b"[" * 100_000), "not a chat completion"),
        (ModelResponse(b"[" * 100_000, 400), "HTTP 400"),
        (ModelResponse(b" " * 2_000_000, 400), "over 1,000,000 bytes"),
        (ModelResponse(gzip.compress(b" " * 2_000_000), 200, {"Content-Encoding": "gzip"}), "over 1,000,000 bytes"),
        (ModelResponse({"choices": []}), "not a chat completion"),
        (ModelResponse({"choices": [{"message": {"content": 5}}]}), "not a chat completion"),
        (ModelResponse(b"x", headers={"Content-Encoding": "gzip"}), "could not be reached"),
        (DROP, "could not be reached"),
    ],
)
def test_missing_answer_is_reported_with_cause(step, expected_cause):
    assert expected_cause in SubagentRun(step, text="word " * 2000).get_failure_message()


@pytest.mark.parametrize(
    "first_step",
    [
        *(make_error_response(status, "try again") for status in (408, 409, 429, 500, 503)),
        ModelResponse(b"", 503, {"Retry-After": "Fri, 01 Jan 2027 00:00:00 GMT"}),
        DROP,
    ],
)
def test_transient_error_is_retried(first_step):
    assert SubagentRun(first_step, make_text_response("Nine.")).get_answer().text == "Nine."


@pytest.mark.parametrize(
    ("response", "expected_request_count"),
    [
        (make_error_response(503, "busy"), 2),
        (make_error_response(401, "unauthorized"), 1),
        (ModelResponse(b"", 429, {"Retry-After": "3600"}), 1),
    ],
)
def test_retries_are_limited(response, expected_request_count):
    run = SubagentRun(response)
    assert f"HTTP {response.status}" in run.get_failure_message()
    assert len(run.server.requests) == expected_request_count


def test_refused_connection_is_reported():
    with socket.socket() as unused_socket:
        unused_socket.bind(("127.0.0.1", 0))
        assert (
            "could not be reached"
            in SubagentRun(DROP, base_url=f"http://127.0.0.1:{unused_socket.getsockname()[1]}").get_failure_message()
        )


@pytest.mark.parametrize("options", [{"call_timeout": 0.2}, {"timeout": 0.2}])
def test_shorter_timeout_applies(options):
    assert "within 0.2 seconds" in SubagentRun(HANG, **options).get_failure_message()


def test_cancellation_closes_connection():
    run = SubagentRun(HANG)

    async def cancel_run():
        task = asyncio.create_task(run.run_async())
        await asyncio.to_thread(run.server.request_received.wait, 60)
        task.cancel()
        await task

    with run.server, pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel_run())
    assert run.server.client_disconnected.wait(60)


@pytest.mark.parametrize("key_variable", [None, "HARBOUR_KEY"])
def test_openai_environment_variables_are_ignored(monkeypatch, key_variable):
    with ModelServer(make_text_response("Elsewhere.")) as other_server:
        for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID", "WEBHOOK_SECRET"):
            monkeypatch.setenv(f"OPENAI_{name}", "ambient")
        names = ("authorization", "AUTHORIZATION", "X-Key", "Host", "accept", "user-agent", "X-Stainless-Retry-Count")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "\n".join(f"{name}: ambient" for name in names))
        monkeypatch.setenv("OPENAI_BASE_URL", other_server.base_url)
        monkeypatch.setenv("HARBOUR_KEY", f"{API_KEY}\n")
        run = SubagentRun(make_text_response("Nine."), api_key_env=key_variable)
        assert run.get_answer().text == "Nine."
    (request,) = run.server.requests
    assert "ambient" not in repr(request)
    assert request.headers.get("authorization") == (key_variable and f"Bearer {API_KEY}")
    assert request.headers["content-type"] == "application/json"


def test_redirect_is_not_followed():
    with ModelServer(make_text_response("Elsewhere.")) as other_server:
        assert (
            "307"
            in SubagentRun(
                ModelResponse(b"", 307, {"Location": f"{other_server.base_url}/chat/completions"})
            ).get_failure_message()
        )
    assert other_server.requests == []


@pytest.mark.parametrize(
    "error_message", [f"Bad key {API_KEY}.", f"{'x' * 290} {API_KEY}", f"Bad key {API_KEY[:9]}***{API_KEY[-4:]}"]
)
@pytest.mark.parametrize("status", [400, 401])
def test_api_key_is_redacted_from_errors(monkeypatch, status, error_message):
    monkeypatch.setenv("HARBOUR_KEY", API_KEY)
    assert (
        API_KEY[:7]
        not in SubagentRun(make_error_response(status, error_message), api_key_env="HARBOUR_KEY").get_failure_message()
    )


@pytest.mark.parametrize("value", ["", f"{API_KEY}\nmore", f"{API_KEY}é"])
def test_invalid_api_key_prevents_request(monkeypatch, value):
    monkeypatch.setenv("HARBOUR_KEY", value)
    run = SubagentRun(make_text_response("Nine."), api_key_env="HARBOUR_KEY")
    assert "no usable key" in run.get_failure_message()
    assert run.server.requests == []
