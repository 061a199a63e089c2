"""Recognises a credential by its name, by its place in a URL or a command, or by a vendor's format."""

from __future__ import annotations

import re
import string
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from importlib import import_module

from qalab.core.patterns import lazy_pattern
from qalab.core.tool_names import name_words

Span = tuple[int, int]

_SETTING = lazy_pattern(
    r"(?:^|_)(?:keys?|pat|pass|pw|creds?|salt|jwt|bearer|cookie)(?:_|$)|(?:^|_)auth(?:orization)?$|webhook"
    r"|(?:password|passwd|passphrase|(?<=.)pwd|secrets?|token|credentials?|(?:api|access|secret|private)key)(?:_|$)"
)
_ABOUT_A_SECRET = lazy_pattern(
    r"(?<!webhook)_(?:file|path|dir|url|uri|endpoint|host|name|user|username|email|type|mode|model|method|header|prefix"
    r"|env|scopes?|region|version|algorithm|provider|backend|(?<!key_)(?<!secret_)id)$"
    r"|(?:^|_)(?:public|sort|partition|primary|foreign|cache|project|issue|idempotency)_key$|^oldpwd$"
)
_SURE_FIELD = lazy_pattern(
    r"(?:password|passwd|passphrase|pwd|secret|(?:db|database|smtp|mail)pass"
    r"|(?:api|access|secret|private|auth|account|subscription)key"
    r"|(?:access|refresh|id|auth|api|bearer|session|security|private|bot)token)$"
)
_LIKELY_FIELD = lazy_pattern(r"(?:token|authorization|auth|cookie|credentials?|jwt)$")
_OTHER_FIELD = lazy_pattern(
    r"(?:re)?set_|(?:change|forgot|get|verify|update|check|has|is|create|generate|rotate|revoke|validate)_"
    r"|.*(?:page|next|cursor|continuation|pagination|idempotency|sync|start|stop|end|[be]os|pad)_?token$"
)
_IN_A_QUERY = ("key", "sig", "signature")
_ESCAPE = r"\\(?:u[0-9a-f]{4}|[a-z])"
_GAP = rf"(?:[[:ascii:]--[:alpha:]]|{_ESCAPE})*"
_NAME_HINT = (
    r"(?:(?i-u:token|secret|pass(?:[ ._-]*(?:word|wd|phrase))?|pwd|key|auth(?:orization)?|cookie|credentials?|jwt"
    r"|sig(?:nature)?)|(?:KEY|PAT|PASS|PW|CRED|SALT|JWT|COOKIE|AUTH|WEBHOOK|SECRET|TOKEN)[[:ascii:]--[:lower:]]*)"
    rf"{_GAP}"
)
_FLAG_START = rf"(?:^|[[:ascii:]--[:alnum:]]|{_ESCAPE})-"
_HINTS = (
    rf"{_NAME_HINT}[:=]",
    rf"""(?:{_FLAG_START}[!-~]*|"(?:name|selector)": ?"(?:[^"\\]|\\.)*){_NAME_HINT}[ "]""",
    rf'{_FLAG_START}u[ "]|--[A-Za-z]|://[^ /]+@|(?i-u:bearer)|PRIVATE KEY',
)
"""Wherever a credential can be recognised by its place, one of these matches: in a text, and in its JSON.

They are in the syntax of Rust's regex, and are matched against ASCII.
"""
_TOKEN_BYTES = f"{string.ascii_letters}{string.digits}_-".encode()
_AS_RUNS = bytes(ord("x" if byte in _TOKEN_BYTES else " ") for byte in range(256))
_AS_WORDS = bytes(ord("x" if byte in _TOKEN_BYTES + b".:/+=" else " ") for byte in range(256))
_SHORTEST_TOKEN, _LONGEST_TOKEN = 20, 4096

_SCHEME = r"(?i:(?:bearer|basic|token) )"
_NAMED = lazy_pattern(r"""(?<![\w.-])([\w.-]{2,80})\\{0,7}["']?( ?[:=](?!=) ?| +)""")
_QUOTED = lazy_pattern(r"""(\\{0,7}["'])([^\n]{0,4096}?)(?<!\\)\1""")
_BARE = lazy_pattern(rf"""{_SCHEME}?[^\s"'`\\;<>]{{1,4096}}""")
_QUERY_VALUE = lazy_pattern(r"""[^\s"'`\\&#<>]{1,4096}""")
_CODE = lazy_pattern(r"[\w.]*[(\[]|[A-Za-z_]+(?:\.[A-Za-z_]+)+$")
_STAND_IN = lazy_pattern(r"\$\{|\$[A-Z_]+$|\{\{|^\{\w*\}?$|^<|\[redacted|^[*x.…]+$|^(?i:none|null|true|false|string)$")
_USER_INFO = lazy_pattern(r"""://(?:[^\s/?#:"'\\]{0,256}:([^\s/?#"'\\]{1,512})|([\w-]{16,512}))@""")
_BEARER = lazy_pattern(r"\b[Bb]earer ([\w.~+/=-]{15,4096}[\w=])")
_PRIVATE_KEY = lazy_pattern(r"BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\s|\\+[nr])*+((?:[\w+/=\s]|\\+[nr/])+)")
_NOT_A_TOKEN = lazy_pattern(r"[\da-f-]+|[a-z\d]{0,15}(?:[_-][a-z\d]{0,15})*|[A-Z]?[a-z]+|[A-Z_]+")
_DETECTORS = {
    "aws": "AWSKeyDetector",
    "azure_storage_key": "AzureStorageKeyDetector",
    "discord": "DiscordBotTokenDetector",
    "github_token": "GitHubTokenDetector",
    "gitlab_token": "GitLabTokenDetector",
    "jwt": "JwtTokenDetector",
    "openai": "OpenAIDetector",
    "pypi_token": "PypiTokenDetector",
    "sendgrid": "SendGridDetector",
    "slack": "SlackDetector",
    "square_oauth": "SquareOAuthDetector",
    "stripe": "StripeDetector",
}
"""Of detect-secrets. Its others also match ids: Artifactory's takes the order number AP12345678."""
_NEWER_FORMATS = (r"(?:sk-|sk_test_|gsk_|hf_|npm_|xai-|github_pat_)[\w-]{20}", r"AIza[\w-]{35}", r"ya29\.[\w-]{20}")
"""Those that detect-secrets lacks, mostly of model vendors."""


def is_secret_setting(name: str) -> bool:
    """Whether an environment variable of this name holds a secret."""
    words = _words(name)
    return bool(_SETTING.search(words)) and not _ABOUT_A_SECRET.search(words)


def is_distinctive(value: str) -> bool:
    """Whether it can be masked wherever it appears. A word or a number, such as `postgres`, is ordinary text too."""
    if re.fullmatch(r"[\d.]+|[A-Z]+|[A-Z]?[a-z]+", value):
        return len(value) >= 12
    return len(value) >= (6 if _has_digit(value) else 8)


def is_credential(name: str, value: str) -> bool:
    """Whether a field, a header or an option of this name has a credential in this value."""
    if (is_sure := _is_sure(name)) is None:
        return False
    return len(value) >= 4 and _is_one_value(value) if is_sure else _looks_generated(value)


def follows_flag(flag: str, argument: str) -> bool:
    """Whether a command's argument is a credential, given the one before it."""
    if flag in ("-u", "--user"):
        return bool(re.fullmatch(r"[^\s:/]+:(?![\d/])\S{4,}|[^\s:/]+:\S{8,}", argument)) and _is_one_value(argument)
    if flag == "--key":
        return _looks_generated(argument) and "/" not in argument
    return flag.startswith("-") and "=" not in flag and not argument.startswith("-") and is_credential(flag, argument)


def may_hold_credential(text: str) -> bool:
    """A quick look at a text or at JSON, which nearly every trial leaves at once."""
    return _is_hinted(text) or any(_vendors_tokens(text))


def _is_hinted(text: str) -> bool:
    return _hints()(text.encode("ascii", "replace"))


@cache
def _hints() -> Callable[[bytes], bool]:
    """Every trial is searched for these. pydantic-core's engine reads each byte once, in half the time of `re`."""
    from pydantic_core import SchemaValidator, core_schema

    return SchemaValidator(core_schema.str_schema(pattern="|".join(_HINTS))).isinstance_python


def credentials_in(text: str) -> list[Span]:
    """Where they stand in the text, in order. They may overlap."""
    return sorted([*placed_credentials(text), *_vendors_tokens(text)])


def placed_credentials(text: str) -> list[Span]:
    """Those that their place gives away, whatever they look like."""
    if not _is_hinted(text):
        return []
    spans = list(_named_values(text))
    spans += [found.span(found.lastindex or 0) for found in _USER_INFO.finditer(text)]
    spans += [found.span(1) for found in _BEARER.finditer(text) if _looks_generated(found[1])]
    spans += [found.span(1) for found in _PRIVATE_KEY.finditer(text)]
    return [(start, end) for start, end in spans if not _STAND_IN.search(text[start:end])]


def _words(name: str) -> str:
    return "_".join(name_words(name))


@lru_cache(maxsize=4096)
def _is_sure(name: str) -> bool | None:
    """False for a name that ordinary values have too, such as `token`, and None for one that no credential has."""
    words = _words(name)
    if _OTHER_FIELD.match(words) or name in ("PWD", "OLDPWD"):
        return None
    if _SURE_FIELD.search(words.replace("_", "")):
        return True
    return False if _LIKELY_FIELD.search(words) or (name.isupper() and is_secret_setting(name)) else None


def _has_digit(value: str) -> bool:
    return any(map(str.isdigit, value))


def _is_one_value(value: str) -> bool:
    """And not a sentence, or what stands in for a value. A header may have a scheme, or several cookies."""
    return not _STAND_IN.search(value) and bool(re.fullmatch(rf"{_SCHEME}?\S+(?:(?<=;) \S+)*", value))


def _looks_generated(value: str) -> bool:
    is_long = len(value) >= 16 or (len(value) >= 8 and _has_digit(value))
    return is_long and is_distinctive(value) and _is_one_value(value)


def _named_values(text: str) -> Iterator[Span]:
    """As in `"api_key": "…"`, `?token=…`, `PGPASSWORD=…`, `Authorization: …` and `--password …`."""
    reached = 0
    for named in _NAMED.finditer(text):
        name, is_spaced = named[1], named[2].isspace()
        if named.start() < reached or (is_spaced and not name.startswith("-")):
            continue
        if span := _value_of(named, text):
            reached = span[1]
            yield span


def _value_of(named: re.Match[str], text: str) -> Span | None:
    name, sign, start = named[1], named[2], named.end()
    in_query = sign == "=" and text[named.start() - 1 : named.start()] in ("?", "&")
    if in_query and name.lower().rpartition("-")[2] in _IN_A_QUERY:
        found = _QUERY_VALUE.match(text, start)
        return found.span() if found and len(found[0]) >= 16 else None
    if _is_sure(name) is None and not sign.isspace():
        return None
    if quoted := _QUOTED.match(text, start):
        is_found = follows_flag(name, quoted[2]) if sign.isspace() else is_credential(name, quoted[2])
        return quoted.span(2) if is_found else None
    if not (bare := (_QUERY_VALUE if in_query else _BARE).match(text, start)):
        return None
    value = bare[0].rstrip(".,)]}")
    if _CODE.match(value) or (_is_sure(value) and not _has_digit(value)):  # As in `api_key=settings.api_key`.
        return None
    if sign.isspace():
        is_found = follows_flag(name, value) and is_distinctive(value)
    else:  # After a colon, there may be a sentence.
        is_found = is_credential(name, value) and (sign == "=" or (_looks_generated(value) and not value.isdigit()))
    return (start, start + len(value)) if is_found else None


def _vendors_tokens(text: str) -> Iterator[Span]:
    """They are looked for only in words with a long run of characters that is no name or hash."""
    data, end = text.encode("ascii", "replace") + b" ", 0
    runs, words = data.translate(_AS_RUNS), b""
    while (start := runs.find(b"x" * _SHORTEST_TOKEN, end)) >= 0:
        end = runs.find(b" ", start)
        if not _NOT_A_TOKEN.fullmatch(text, start, end):
            words = words or data.translate(_AS_WORDS)
            start, end = words.rfind(b" ", 0, start) + 1, words.find(b" ", end)
            for first in range(start, end, _LONGEST_TOKEN):
                found = _vendors_formats().finditer(text, first, min(first + 2 * _LONGEST_TOKEN, end))
                yield from (each.span() for each in found)


@cache
def _vendors_formats() -> re.Pattern[str]:
    """Loaded when a text first needs it, since the library takes longer to import than a small suite to run."""
    detectors = (getattr(import_module(f"detect_secrets.plugins.{file}"), name)() for file, name in _DETECTORS.items())
    formats = [*(each.pattern for detector in detectors for each in detector.denylist), *_NEWER_FORMATS]
    return re.compile(rf"(?:(?<![A-Za-z\d])|(?<=\\[nt]))(?:{'|'.join(formats)})(?:\.?[\w-])*", re.ASCII)
