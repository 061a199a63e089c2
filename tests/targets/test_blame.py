"""An agent in another process is blamed by what it says of its own end."""

import pytest

from qalab.targets.blame import cause_in

RAISED_FROM = "\nThe above exception was the direct cause of the following exception:\n\n"
WHILE_HANDLING = "\nDuring handling of the above exception, another exception occurred:\n\n"


def traceback(error, source="reply()"):
    return f'Traceback (most recent call last):\n  File "agent.py", line 3, in <module>\n    {source}\n{error}\n'


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        (traceback("openai.RateLimitError: slow down"), "rate_limited"),
        (traceback("openai.RateLimitError: Error code: 429 - {'code': 'insufficient_quota'}"), "quota_spent"),
        (traceback("anthropic.AuthenticationError: no"), "bad_key"),
        ("OpenAIError: Missing credentials. Please pass an `apiKey`\n    at new OpenAI (client.mjs:1:1)", "bad_key"),
        (traceback("openai.OpenAIError: Missing credentials. Please pass an `api_key`"), "bad_key"),
        (traceback('TypeError: "Could not resolve authentication method. Expected one of api_key"'), "bad_key"),
        (traceback("UserError: Set the `ANTHROPIC_API_KEY` environment variable or pass it via"), "bad_key"),
        (traceback("ValueError: No API key was provided. Please pass a valid API key."), "bad_key"),
        (traceback("bank.LoginError: Missing credentials."), "crash"),
        (traceback("httpx.ConnectError: refused"), "unreachable"),
        (traceback("google.genai.errors.ClientError: 429 RESOURCE_EXHAUSTED. {'error': {}}"), "rate_limited"),
        (traceback("google.api_core.exceptions.ServiceUnavailable: 503"), "provider_error"),
        (traceback("openai.APITimeoutError: late") + RAISED_FROM + traceback("RuntimeError: no reply"), "timeout"),
        ("Error code: 401 - {'error': 'Incorrect API key'}", "bad_key"),
        ("RateLimitError: 429 Too Many Requests\n    at APIError.generate (error.js:1:1)", "rate_limited"),
        (traceback("openai.RateLimitError: no") + WHILE_HANDLING + traceback("KeyError: 'fallback'"), "crash"),
        ("retrying after openai.RateLimitError\n" + traceback("KeyError: 'card'"), "crash"),
        (traceback("NameError: x", source="retry(on=openai.RateLimitError, times=x)"), "crash"),
        (traceback("AttributeError: 'openai.ChatCompletion' object has no attribute 'text'"), "crash"),
        (traceback("bank.AuthenticationError: wrong PIN"), "crash"),
        ("order 429 is over the daily limit", "crash"),
    ],
)
def test_only_the_exception_that_ended_the_agent_counts(report, cause):
    assert cause_in(report) == cause
