"""Take credentials out of text before it is staged, traced or logged.

Vendors' token formats come from detect-secrets. Ours add what it lacks or cannot see in prose.
"""

import functools
import re

MASK = "[redacted]"

# Each rule comes with words of which a text must have one, in any case, for the rule to be tried.
# Trying every rule at every character would be most of the time that indexing sessions takes.
_LIBRARY_DETECTORS = {
    "aws.AWSKeyDetector": "a3t|abia|acca|akia|asia|aws",
    "azure_storage_key.AzureStorageKeyDetector": "",
    "discord.DiscordBotTokenDetector": "",
    "github_token.GitHubTokenDetector": "",
    "gitlab_token.GitLabTokenDetector": "",
    "mailchimp.MailchimpDetector": "-us",
    "pypi_token.PypiTokenDetector": "pypi-",
    "sendgrid.SendGridDetector": "",
    "slack.SlackDetector": "xox|slack",
    "square_oauth.SquareOAuthDetector": "",
    "stripe.StripeDetector": "k_live_",
    "telegram_token.TelegramBotTokenDetector": "|".join(f"{digit}:" for digit in range(10)),
    "twilio.TwilioKeyDetector": "",
}
_PASSWORD = r"(?:password|passwd|passphrase|passcode)"
_NAME = rf"(?:{_PASSWORD}|pwd|secret|token|(?:api|access|secret|private)[ _-]?key)"
_CJK_WORDS = "密码|密碼|口令|密钥|密鑰|令牌|パスワード|トークン|비밀번호|토큰"
_VALUE = r"[!#%&*+\-./0-9=?@A-Z^_a-z~$]"
_NO_REFERENCE = r"(?![$/~.<{\[])"  # not a variable, a path, a placeholder or our own mask
# In prose only a value with a digit and a letter counts: "the token is expired" has none.
_MIXED = (
    rf"(?P<secret>{_NO_REFERENCE}(?={_VALUE}{{0,80}}\d)(?={_VALUE}{{0,80}}[A-Za-z])"
    rf"{_VALUE}{{7,}}(?<!\.))"
)
_ARGUMENT = (
    rf"""["']?(?P<secret>{_NO_REFERENCE}(?!-)(?:(?<=["'])[^"'\n]{{3,200}}|[^\s"'`]{{3,200}}))"""
)
_NAME_WORDS = "passw|passp|passc|pwd|secret|token|_key|-key|ikey|skey|ekey|i key|s key|e key"
_OWN_RULES = (
    ("", r"(?s)-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY.*?(?:-----END [A-Z0-9 ]{0,40}-----|\Z)"),
    ("sk-", r"\bsk-(?:ant-|proj-|svcacct-|or-)[\w-]{16,}|\bsk-(?=[\w-]{0,40}\d)\w{20,}"),
    (
        "github_pat_|ghp_|gho_|ghu_|ghs_|ghr_|npm_|hf_|whsec_|k_test_|k_live_|dop_v1_",
        r"\b(?:github_pat_|gh[pousr]_|npm_|hf_|whsec_|[rs]k_(?:test|live)_|dop_v1_)"
        r"(?=\w{0,60}[\dA-Z])\w{20,}",
    ),
    ("aiza|ya29.|xox|xapp-", r"\bAIza[\w-]{30,}|\bya29\.[\w-]{20,}|\bx(?:ox[a-z]|app)-[\w-]{10,}"),
    ("eyj", r"\beyJ[\w=-]{8,2000}\.[\w=-]{8,8000}\.[\w=-]*"),
    (
        "",
        r"""://[^\s:/@]{0,100}:(?P<secret>(?![$<{\[/]|\d+[/?#])[^\s"'`]{1,200}?)"""
        r"""@(?![^\s/"'`]{0,200}@)""",
    ),
    ("", rf"(?i)<[\w.-]{{0,20}}{_NAME}>(?P<secret>{_NO_REFERENCE}[^\s<]{{6,200}})</"),
    (
        "bearer|authorization:",
        r"(?i)\b(?:bearer|authorization: *(?:basic|token)) +(?P<secret>[\w.~+/=-]{16,})",
    ),
    (
        _NAME_WORDS,
        rf"""(?i){_NAME}["']? *[:=]+ *["'](?P<secret>(?![$<{{\[])[^"'\s]{{6,200}})["']""",
    ),
    ("pass", rf"""(?i){_PASSWORD} +is +["'](?P<secret>(?![$<{{\[])[^"'\n]{{6,200}})["']"""),
    (
        "password=|passwd=|secret=|token=|_key=|_pass=",
        r"(?:PASSWORD|PASSWD|SECRET|TOKEN|(?:API|ACCESS|SECRET)_KEY|_PASS|password)="
        rf"(?P<secret>{_NO_REFERENCE}{_VALUE}{{6,}})",
    ),
    ("", rf"""(?i)_(?:pass|pw|pwd|auth|credentials?)["']? *[:=] *["']?{_MIXED}"""),
    # Most keys are no secrets (SORT_KEY=created_at2), so these need capitals among the rest.
    (
        "",
        rf"""_KEY["']? *[:=] *["']?(?=[\w+/=-]{{12}})"""
        rf"""(?=[a-z\d_+/-]{{0,80}}[A-Z]|[\da-f]{{20}}){_MIXED}""",
    ),
    # "the password for the staging database is X", "**Password:** X", "密码是「X」"
    (
        f"{_NAME_WORDS}|{_CJK_WORDS}",
        rf"(?i)(?:{_NAME}|{_CJK_WORDS})"
        r"(?: (?:for|of|on|to|in|at)(?: [^\s,;]{1,40}){1,6}?)??[*_`]{0,3}"
        r"(?: +(?:is|was)(?: now)?:? +|(?: was| is)? +(?:changed|set|reset) to +"
        r"|['’]s +| *\| *| *[:=：是为為は는은] *(?:\n +)?)"
        rf"""(?:[*_]{{1,3}} *)?[`"'“‘「]?{_MIXED}""",
    ),
    # On a command line.
    ("", rf"--(?:[a-z]{{1,20}}-)?{_PASSWORD}(?:=| +(?![a-z]+\b(?![^\s.,]))){_ARGUMENT}"),
    ("", rf"""--(?:[a-z]{{1,20}}-)?(?:pass|token|secret|api-key)[= ]["']?{_MIXED}"""),
    (
        "mysql|mariadb",
        rf"\b(?:mysql\w{{0,10}}|mariadb[\w-]{{0,10}})\b[^\n|;&]{{0,200}}? -p{_ARGUMENT}",
    ),
    (
        "sshpass| login|mongo",
        rf"\b(?:sshpass|(?:docker|podman|az) login|mongo(?:sh)?)\b"
        rf"[^\n|;&]{{0,200}}? -p +{_ARGUMENT}",
    ),
    ("redis-cli", rf"\bredis-cli\b[^\n|;&]{{0,200}}? -a +{_ARGUMENT}"),
    (
        "curl",
        rf"""\bcurl\b[^\n|;&]{{0,300}}? (?:-u *|--user[= ])["']?[^\s:]{{0,100}}:{_ARGUMENT}""",
    ),
)
# Each of the library's formats has one of these. Most prompts have none, and need not wait for it.
_TOKEN_LIKE = re.compile(r"[\w+/=\\-]{20}|xox|hooks\.slack")
_REST_OF_TOKEN = re.compile(r"[A-Za-z0-9_-]*")


Rules = list[tuple[list[str], re.Pattern[str]]]


@functools.cache
def _own_rules() -> Rules:
    return [(words.split("|"), re.compile(rule, re.ASCII)) for words, rule in _OWN_RULES]


@functools.cache
def rules() -> Rules:
    """Loading takes a few tenths of a second, so the resident does it ahead of need."""
    from importlib import import_module

    found = list(_own_rules())
    for detector, words in _LIBRARY_DETECTORS.items():
        module, name = detector.split(".")
        patterns = getattr(import_module(f"detect_secrets.plugins.{module}"), name).denylist
        found += [(words.split("|"), pattern) for pattern in patterns]
    return found


def secret_spans(text: str) -> list[tuple[int, int]]:
    """Where the secrets are, in order and without overlaps."""
    spans = []
    has_word = text.lower().__contains__
    for words, rule in rules() if _TOKEN_LIKE.search(text) else _own_rules():
        if not any(map(has_word, words)):
            continue
        for match in rule.finditer(text):
            if "secret" in rule.groupindex:
                spans.append(match.span("secret"))
            else:  # a vendor's rule may match just the start of a longer token
                rest = _REST_OF_TOKEN.match(text, match.end())
                spans.append((match.start(), (rest or match).end()))
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged


def redact(text: str, *, keep_lines: bool = False) -> str:
    pieces, done = [], 0
    for start, end in secret_spans(text):
        pieces += [text[done:start], MASK]
        if keep_lines:
            pieces.append("\n" * text.count("\n", start, end))
        done = end
    return "".join(pieces) + text[done:]
