"""Removing credentials from text that is logged or stored."""

import re

REDACTED = "***"
MIN_REGISTERED_LENGTH = 4

_URL_PATTERN = re.compile(
    r"(?<!file)://"
    # A password may contain spaces. A number after the colon is a port instead.
    r"""(?:[^\s:/"\[]*:(?!\d+\b)[^\n"@]*@)?"""
    # Punctuation at the end belongs to the surrounding text.
    r"""[^\s"]*[^\s"'`)\]}>:;,.]""",
    re.IGNORECASE,
)
# Users paste a password unescaped, so it may contain "@", "/", "?" or "#", where `urlsplit` would end it.
_USER_INFO_PATTERN = re.compile(r"([^/]*:.*|[^/]*)@")
_SECRET_PARAMETER = (
    r"(?:[a-z.-]{0,40}(?:pass|pwd|token|secret|key|auth|sig|credential)[a-z0-9.-]{0,40}"
    r"|p|pw|psw|loginpas|streamid)"
)
_QUERY_SECRET_PATTERN = re.compile(rf"((?:^|[?&;/_]){_SECRET_PARAMETER}=).+", re.IGNORECASE)

# A stream key can be any text, so a path segment counts as one unless it consists of the words and short
# numbers that camera makers use, as in /Streaming/Channels/101 or /h264Preview_01_main.
_PUBLIC_WORD_PATTERN = re.compile(
    "action|amp|api|app|asf|av|avi|axis|bin|cam|camera|cgi|ch|channels?|default|enable|feed|flv|h|high|hls"
    "|image|img|index|jpe?g|live|low|m|main|media|medium|mjpe?g|mp|mpeg|onvif|p|play|playlist|preview|primary"
    "|profile|realmonitor|sdp|secondary|smp|snapshot|srtp|streaming|streams?|sub|substream|tracks?|ts|u"
    "|unicast|video|videofeed|videostream",
    re.IGNORECASE,
)
_MAX_PUBLIC_NUMBER_DIGITS = 3
_MAX_PUBLIC_SEGMENT_DIGITS = 5

_SECRET_KEY = r"(?:token|pass(?:code|word|phrase|wd)|pwd|secret|api[_-]?key)"
# Each pattern's first group is the context that precedes the secret.
_TEXT_SECRET_PATTERNS = (
    # A query parameter of a request target, which has no scheme.
    rf"""([?&;](?:\w{{0,40}}_)?{_SECRET_PARAMETER}=)[^\s&"']+""",
    # A key and its value in YAML, JSON or a repr: quoted, or else up to the next delimiter.
    rf"""({_SECRET_KEY}["']?(?::[ \t]*|=))(?:"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[^\n,&}}"']+)""",
    r"(\b(?:Bearer|Authorization: Basic) )[\w.~+/=-]+",
    # pydantic quotes the rejected value on a different line from its key.
    r"(input_value=).*(?=, input_type=)",
)
_registered_secrets: set[str] = set()


def register_secret(secret: str) -> None:
    """Make `redact_secrets` remove `secret` in this process, even where no key or URL identifies it.

    A secret shorter than `MIN_REGISTERED_LENGTH` is ignored: it would also match cue numbers, and their
    redaction would reveal it.
    """
    if len(secret) >= MIN_REGISTERED_LENGTH:
        _registered_secrets.add(secret)


def redact_secrets(text: str) -> str:
    """Return `text` with each token, passcode, URL secret and registered secret replaced by `REDACTED`."""
    for secret in sorted(_registered_secrets, key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", REDACTED, text)
    text = redact_embedded_urls(text)
    for pattern in _TEXT_SECRET_PATTERNS:
        text = re.sub(pattern, rf"\1{REDACTED}", text, flags=re.IGNORECASE)
    return text


def redact_embedded_urls(text: str, placeholder: str = REDACTED, *, keep_user_name: bool = True) -> str:
    """Apply `redact_url`, with `placeholder` and `keep_user_name`, to each URL in `text`."""
    return _URL_PATTERN.sub(lambda url: redact_url(url[0], placeholder, keep_user_name=keep_user_name), text)


def redact_url(url: str, placeholder: str = REDACTED, *, keep_user_name: bool = True) -> str:
    """Return `url` with `placeholder` for its login, its secret parameters and any possible stream key.

    `keep_user_name` keeps a user name that has a password. One without is usually a token, and never kept.
    """
    scheme, separator, address = url.partition("://")
    user_info = ""
    if (match := _USER_INFO_PATTERN.match(address)) and match[1]:
        user_name, colon, password = match[1].partition(":")
        user_info = f"{user_name}{colon}" * (keep_user_name and bool(password)) + f"{placeholder}@"
        address = address[match.end() :]
    return f"{scheme}{separator}{user_info}{_redact_path_and_query(address, placeholder)}"


def _redact_path_and_query(address: str, placeholder: str) -> str:
    """Return `address`, a URL from its host on, with `placeholder` for each secret in its path and query."""
    from urllib.parse import urlsplit  # Deferred: every command imports this module at start-up.

    try:
        parts = urlsplit(f"//{address}", allow_fragments=False)
    except ValueError:
        return placeholder
    path = "/".join(_redact_segment(segment, placeholder) for segment in parts.path.split("/"))
    query = "&".join(
        _QUERY_SECRET_PATTERN.sub(rf"\1{placeholder}", item)
        if "=" in item
        else _redact_segment(item, placeholder)
        for item in parts.query.split("&")
    )
    return parts.netloc + path + "?" * ("?" in address) + query


def _redact_segment(segment: str, placeholder: str) -> str:
    """Return `segment` if it is a conventional part of a camera's URL, and `placeholder` otherwise."""
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", segment)
    digit_counts = [len(number) for number in re.findall(r"[0-9]+", segment)]
    is_public = (
        re.fullmatch(r"[A-Za-z0-9._-]*", segment)
        and all(map(_PUBLIC_WORD_PATTERN.fullmatch, words))
        and max(digit_counts, default=0) <= _MAX_PUBLIC_NUMBER_DIGITS
        and sum(digit_counts) <= _MAX_PUBLIC_SEGMENT_DIGITS
    )
    return segment if is_public else placeholder
