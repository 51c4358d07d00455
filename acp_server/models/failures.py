"""What a provider's refusal means: try again, leave a feature out, compact, or tell the user."""

import re
import time
from collections.abc import Mapping
from typing import Any

import msgspec

from acp_server.errors import BatonError
from acp_server.models.catalog import Feature
from acp_server.models.endpoints import Endpoint
from acp_server.models.request import ContextTooLong, KeyRejected, NoSuchModel
from acp_server.text import printable, shorten

MAX_MESSAGE = 600

_REFUSED: tuple[tuple[Feature, str], ...] = (
    ("max_tokens", r"use .?max_completion_tokens"),
    (
        "full_schemas",
        r"function_?declarations|input_?schema|schema for function|tools\W+(\d+\W+)?(function.)?parameters"
        r"|json.schema|function schema|schema validation",
    ),
    ("usage", r"stream_options"),
    ("cache", r"cache_control|prompt_cache_key|cachePoint|prompt caching"),
    ("signatures", r"signature|encrypted.content|thinking.{0,40}block"),
    ("effort", r"effort|output_?config|thinking|reasoning\.summary|'reasoning'|reasoning summaries"),
    ("images", r"image|\bvision|multimodal|should be 'Input text'"),
    ("free_order", r"must alternate|unexpected role|successive user|provided in the same turn"),
    ("many_tools", r"'tools': array too long"),
)
_TOO_LONG = (
    r"context.(length|size|window|limit)|prompt is too long|input is too long|maximum prompt length"
    r"|input token count.{0,40}exceeds|too many (input )?tokens|request_too_large|token limit"
    r"|max_model_len|maximum (model|sequence|input) length|max_seq_len|n_ctx|context overflow"
    r"|(prompt|input|conversation|history|messages)( is| are| was)? too (long|large|big)"
    r"|reduce the length of|tokens \+ .max_new_tokens. must be|range of input length"
)
_LIMITS = (
    r"maximum (?:context|prompt) length (?:is|of) (\d+)|> (\d+) maximum|tokens allowed \((\d+)\)"
    r"|\"n_ctx\": ?(\d+)|context (?:size|length of only) \(?(\d+)|limit of (\d+) tokens"
    r"|maximum model length of (\d+)|n_ctx: (\d+)|.max_new_tokens. must be <= (\d+)"
)
_MOST_OUTPUT = (
    r"max_tokens: \d+ > (\d+)|supports at most (\d+) completion tokens"
    r"|max_(?:completion_|output_)?tokens.{0,30}less than or equal to .?(\d+)"
    r"|maximum tokens you requested exceeds the model limit of (\d+)"
)
_BUSY = (
    r"overloaded|rate.?limit|resource.exhausted|too many requests|throttl|high demand|too busy"
    r"|(over|at|no|tier) capacity|loading model|bedrock is unable to process"
)
# A 429 that no wait of minutes will end: a day's quota, or a model that the free tier lacks.
_USED_UP = r"per.?day|\blimit: 0\b"
_OVER_A_MINUTES_TOKENS = r"Request too large for .{0,300}?Limit:? (\d{1,9}), Requested"  # OpenAI and Groq
_BAD_KEY = (
    r"api.key.{0,12}(not valid|invalid|expired)|(invalid|valid|incorrect).{0,3}api.key|authentication_error"
    r"|make sure your api key is valid|security token.{0,40}(invalid|expired)|bearer token has expired"
)
_NO_MODEL = (
    r"model_not_found|model_decommissioned|invalid.model|DeploymentNotFound|\"message\": ?\"model: "
    r"|\bmodels?\b[^\n]{0,160}(not exist|not found|decommissioned|retired|deprecated|no longer (available|supp))"
    r"|not a valid model|model identifier is invalid|reached the end of its life|no endpoints found for"
    r"|on-demand throughput isn.{1,6}t supported|supported api model names"
)
_OTHER_MODEL = "choose another model with /model or `baton setup`"
_OTHER_BEDROCK_MODEL = (
    "copy the id from the model's card; many need an inference profile, as in us.anthropic.…"
)
_NO_CREDIT = r"insufficient_quota|credit balance|insufficient.balance|all available credits|spending limit"
_RETRYABLE = r"overloaded|rate.?limit|server_error|api_error|unavailable|timeout|timed out|try again"
_LOG_IN_AGAIN = {
    "command": "check what `api_key_command` prints",
    "chatgpt": "run `baton setup --provider chatgpt`",
    "bedrock": "log in to AWS again, and check the profile and the region",
    "vertex": "run `gcloud auth application-default login`",
    "azure": "run `az login`, and check that your role may use the resource",
}
_SECONDS_IN = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}


class Retryable(BatonError):
    """A temporary failure: the same request may succeed later."""

    wait: float | None = None  # in seconds, if the provider named it
    most_retries = 10
    busy = False  # a rate limit or an overload, which passes by itself


class Refused(BatonError):
    """The provider does not accept the request, perhaps only because of these features."""

    features: tuple[Feature, ...] = ()
    most_output: int | None = None  # the longest reply that it would allow, in tokens


class Unaffordable(Refused):
    """The balance does not cover the longest reply that was asked for."""


class NeedsWorkspace(BatonError):
    """An Anthropic key that serves several workspaces was sent without naming one."""


class ErrorEvent(Exception):
    """An error inside a stream. Its argument is the provider's error object."""


def refusal(endpoint: Endpoint, status: int, body: bytes, headers: Mapping[str, str]) -> BatonError:
    """The error for a failed request. With status 200, `body` is an error from inside the stream."""
    text = body.decode(errors="replace")
    message, code = _explanation(text)
    name = f"{endpoint.provider} ({endpoint.host})"
    summary = f"{name} reported an error" if status == 200 else f"{name} answered HTTP {status}"
    reason = redacted(endpoint, message)
    status = code if status == 200 and code else status

    def says(pattern: str) -> bool:
        return re.search(pattern, text, re.IGNORECASE) is not None

    if status == 401 or (status in (200, 400, 403) and says(_BAD_KEY)):
        if advice := _LOG_IN_AGAIN.get(endpoint.login):
            return KeyRejected(f"{name} rejected {endpoint.key_source}", reason, advice, "auth")
        if not endpoint.key:
            return BatonError(
                f"{name} needs a key", reason, "run `baton setup`, or set BATON_API_KEY", "auth"
            )
        summary = f"{name} rejected the key from {endpoint.key_source}"
        return BatonError(summary, reason, "correct the key, or run `baton setup`", "auth")
    if status == 400 and says("anthropic-workspace-id"):
        advice = f"set ANTHROPIC_WORKSPACE_ID, or run `baton setup --provider {endpoint.provider} --workspace-id ID`"
        return NeedsWorkspace(f"{name} needs the id of a workspace", reason, advice, "auth")
    if says("subscription_sharing_usage_limit_exceeded"):
        advice = "see https://chatgpt.com/settings/usage, or choose another model with /model"
        return BatonError("Your ChatGPT plan's limit is reached", reason, advice)
    if affordable := re.search(r"can only afford (\d{1,9})", text):  # OpenRouter
        unaffordable = Unaffordable(summary, reason, "check your credit with the provider")
        unaffordable.most_output = int(affordable[1]) * 9 // 10  # other requests may be spending too
        return unaffordable
    if status == 400 and (most := re.search(_MOST_OUTPUT, text)):
        too_much = Refused(summary, reason, "lower the provider's `max_output`")
        too_much.most_output = int(next(filter(None, most.groups()))[:9])
        return too_much
    if says("tool_use_failed"):  # Groq checks the model's calls itself
        return Retryable(summary, reason, "try again, or choose another model with /model")
    if status == 402 or says(_NO_CREDIT):
        return BatonError(summary, reason, "check your plan and credit with the provider")
    if most := re.search(_OVER_A_MINUTES_TOKENS, text):  # waiting cannot help, but a shorter request can
        advice = "use /compress or /new, or raise your rate limit with the provider"
        over = ContextTooLong("One request is more than your rate limit allows in a minute", reason, advice)
        over.window = int(most[1]) or None
        return over
    if status == 429 and says(_USED_UP) and not (says("try again in") or "retry-after" in headers):
        return BatonError(f"Your quota with {name} is used up", reason, "check your plan, or use /model")
    if status == 413 or (status != 429 and says(_TOO_LONG)):
        too_long = ContextTooLong(
            "The conversation is too long for the model", reason, "use /compress or /new"
        )
        if limit := re.search(_LIMITS, text, re.IGNORECASE):
            too_long.window = int(next(filter(None, limit.groups()))[:9]) or None
        return too_long
    features = tuple(feature for feature, words in _REFUSED if re.search(words, message, re.IGNORECASE))
    if (status in (404, 410) or (status == 400 and not features)) and says(_NO_MODEL):
        return NoSuchModel(
            summary, reason, _OTHER_BEDROCK_MODEL if endpoint.provider == "bedrock" else _OTHER_MODEL
        )
    # llama.cpp answers 500 when a model's chat template refuses the request, or it takes no images. Bedrock answers
    # 403 to a cache point for a model that has no cache.
    misfiled = (
        r"must alternate|image input is not supported|schema conversion failed|did not allow prompt caching"
    )
    if status in (400, 404, 422) or (status in (403, 500) and says(misfiled)):
        advice = "check the model's name and the address with `baton doctor`" if status == 404 else ""
        refused = Refused(summary, reason, advice)
        refused.features = features
        return refused
    if status in (408, 409, 429, 498) or status >= 500 or (status == 200 and says(f"{_RETRYABLE}|{_BUSY}")):
        retryable = Retryable(summary, reason, "try again later, or choose another model with /model")
        retryable.wait, retryable.busy = _wait(headers, text), status in (429, 529) or says(_BUSY)
        return retryable
    if 300 <= status < 400:
        where = redacted(endpoint, headers.get("location", "another address"))
        return BatonError(
            summary, f"it redirects to {where}", "if you trust that address, set it as the base URL"
        )
    return BatonError(summary, reason)


def redacted(endpoint: Endpoint, text: str) -> str:
    """A provider's words, short and safe to show and store."""
    values = (value.removeprefix("Bearer ") for value in endpoint.headers.values())
    for secret in (endpoint.key, *(value for value in values if len(value) >= 12)):
        if secret:  # a placeholder such as "x" must not be cut out of every word
            pattern = re.escape(secret) if len(secret) >= 12 else rf"\b{re.escape(secret)}\b"
            text = re.sub(pattern, "[key]", text)
    return shorten(printable(text), MAX_MESSAGE)


def _explanation(text: str) -> tuple[str, int]:
    """The message in an error body, and the HTTP status that it names, if any."""
    try:
        error: Any = msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        title = re.search(r"<title>([^<]*)", text, re.IGNORECASE)
        return title[1] if title else text, 0
    if isinstance(error, list) and error:  # Gemini
        error = error[0]
    if isinstance(error, dict) and (isinstance(error.get("error"), dict) or "message" not in error):
        error = error.get("error") or error
    if not isinstance(error, dict):
        return str(error), 0
    message = str(error.get("message") or error.get("Message") or error.get("detail") or text)
    code = error.get("code")
    if isinstance(param := error.get("param"), str) and param not in message:  # OpenAI may name it only here
        message += f" (parameter: {param})"
    if isinstance(metadata := error.get("metadata"), dict) and metadata.get("raw"):  # OpenRouter's upstream
        message += f": {metadata['raw']}"
    return message, code if isinstance(code, int) and 400 <= code < 600 else 0


def _wait(headers: Mapping[str, str], text: str) -> float | None:
    number = r"\d{1,9}(?:\.\d+)?"
    if re.fullmatch(number, milliseconds := headers.get("retry-after-ms", "")):
        return float(milliseconds) / 1000
    if re.fullmatch(number, after := headers.get("retry-after", "")):
        return float(after)
    if after:
        from email.utils import parsedate_to_datetime

        try:
            return max(0.0, parsedate_to_datetime(after).timestamp() - time.time())
        except (ValueError, OverflowError):
            return None
    delay = re.search(rf'"retryDelay": ?"({number})s"', text)  # Gemini
    if delay:
        return float(delay[1])
    amount = rf"({number}) ?(ms|milli|s|m|h)[a-z]* ?"  # as in `11.5s`, `2m30s` or `20 seconds`
    said = re.search(rf"(?:(?:try again|retry) (?:in|after)|wait) ((?:{amount})+)", text.lower())
    return sum(float(n) * _SECONDS_IN[unit] for n, unit in re.findall(amount, said[1])) if said else None
