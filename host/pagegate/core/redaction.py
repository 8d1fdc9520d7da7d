"""Removes secrets from text before it is logged, reported or sent to a search service."""

import re

PLACEHOLDER = "[redacted]"

_SECRET_NAME = (
    r"(?:token|secret|passw(?:or)?d|passphrase|pwd|[_-]pass|credentials?|signature"
    r"|(?:api|access|private|secret|auth|account|license|signing|encryption)[_-]?key)"
)
_SECRET_PARAMETER = (
    r"(?:key|sig|auth|authorization|code|session|sessionid|jsessionid|phpsessid|sid|pass|otp|jwt|ticket)"
)
_VALUE = r"""(?:"[^"\n]{1,200}"|'[^'\n]{1,200}'|["']?[^\s&#'"]+)"""

# Group 1 of a match is kept and the rest is replaced. Every quantifier is anchored or bounded, for linear time.
_PATTERNS = [
    re.compile(pattern)
    for pattern in (
        r"()-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----(?:[^-]|-(?!----END))*+(?:-----END [A-Z ]{0,30}KEY-----)?",
        r"(://)[^\s/?#]{1,512}(?=@)",
        # A password that is not percent-encoded. The lookahead excludes a port.
        r"(://)[^\s/?#:@\[]{0,64}:(?!\d{0,5}[/?#])[^\s@]{1,128}(?=@)",
        rf"(?i)((?:[?&;#]|%3F|%26)(?:[\w-]{{0,30}}[_-])?{_SECRET_PARAMETER}(?:=|%3D))[^\s&#'\"]+",
        # After a colon, the value needs a quote or a digit: "unexpected token: identifier" is a valid search query.
        rf"(?i)({_SECRET_NAME}[\"']?(?: ?= ?|%3D|: ?(?=[\"']|[^\s\d]{{0,64}}\d))){_VALUE}",
        r"(?i)(\b(?:bearer|authorization: ?(?:basic|token|apikey)) )(?=[a-z]{0,64}[\d._=-])[\w.~+/=-]{12,}",
        r"(?i)(\bcookie: ?)[\w.-]{1,64}=[^\s;'\"]+(?:; ?[\w.-]{1,64}=[^\s;'\"]*)*+",
        r"((?<!\S)(?:-u|--user) [\"']?(?!\d+:\d+\b)[^\s:]{1,64}:)[^\s\"']+",
        r"(?i)((?<!\S)--[a-z-]{0,30}(?:password|token|secret|api-?key) +)(?=[\"']|[^\s\d]{0,64}\d)(?!-)" + _VALUE,
        r"(/hooks\.slack\.com/services/|/api/webhooks/\d{8,24}/|/bot(?=\d{6,12}:))[\w/:-]{20,}",
        r"()(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*",
        r"()(?<![\w-])(?:sk-|[sr]k_(?:live|test)_|xox[abeprs]-|glpat-|pypi-|xai-|ya29\.)(?=[a-z_-]{0,64}[A-Z\d])[\w-]{16,}",
        r"()\b(?:gh[pousr]_|github_pat_|hf_|npm_|gsk_|whsec_|pagegate_|AIza)(?=[a-z_-]{0,64}[A-Z\d])[\w-]{20,}",
        r"()\b(?:AKIA|ASIA)[A-Z0-9]{16}\b",
    )
]


def redact(text: str) -> str:
    for pattern in _PATTERNS:
        text = pattern.sub(lambda match: match[1] + PLACEHOLDER, text)
    return text
