"""Take credentials out of text before it is staged, traced or logged.

Vendors' token formats come from detect-secrets. Ours add what it lacks or cannot see in prose.
"""

import functools
import re

MASK = "[redacted]"

_LIBRARY_DETECTORS = (
    "aws.AWSKeyDetector",
    "azure_storage_key.AzureStorageKeyDetector",
    "discord.DiscordBotTokenDetector",
    "github_token.GitHubTokenDetector",
    "gitlab_token.GitLabTokenDetector",
    "mailchimp.MailchimpDetector",
    "pypi_token.PypiTokenDetector",
    "sendgrid.SendGridDetector",
    "slack.SlackDetector",
    "square_oauth.SquareOAuthDetector",
    "stripe.StripeDetector",
    "telegram_token.TelegramBotTokenDetector",
    "twilio.TwilioKeyDetector",
)
_NAME = r"(?:password|passwd|passphrase|pwd|secret|token|(?:api|access|secret|private)[ _-]?key)"
_CJK_NAME = r"(?:密码|密碼|口令|密钥|密鑰|令牌|パスワード|トークン|비밀번호|토큰)"
_VALUE = r"[!#%&*+\-./0-9=?@A-Z^_a-z~$]"
_OWN_RULES = (
    r"(?s)-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY.*?(?:-----END [A-Z0-9 ]{0,40}-----|\Z)",
    r"\bsk-(?:ant-|proj-|svcacct-|or-)[\w-]{16,}|\bsk-(?=[\w-]{0,40}\d)\w{20,}",
    r"\b(?:github_pat_|gh[pousr]_|npm_|hf_|whsec_|[rs]k_(?:test|live)_|dop_v1_)"
    r"(?=\w{0,60}[\dA-Z])\w{20,}",
    r"\bAIza[\w-]{30,}|\bya29\.[\w-]{20,}|\bx(?:ox[a-z]|app)-[\w-]{10,}",
    r"\beyJ[\w=-]{8,2000}\.[\w=-]{8,8000}\.[\w=-]*",
    r"://[^\s:/@]{0,100}:(?P<secret>(?![$<{])[^\s/@]{1,200})@",
    r"(?i)\b(?:bearer|authorization: *(?:basic|token)) +(?P<secret>[\w.~+/=-]{16,})",
    rf"""(?i){_NAME}["']? *[:=]+ *["'](?P<secret>(?![$<{{])[^"'\s]{{6,200}})["']""",
    r"(?:PASSWORD|PASSWD|SECRET|TOKEN|(?:API|ACCESS|SECRET)_KEY|password)="
    rf"(?P<secret>(?![$/~.]){_VALUE}{{6,}})",
    # In prose only a value with a digit and a letter counts: "the token is expired" has none.
    rf"(?i)(?:{_NAME}|{_CJK_NAME})(?: +is +| *[:=：是为為は는은] *)[`]?"
    rf"(?P<secret>(?![$/~.])(?={_VALUE}{{0,80}}\d)(?={_VALUE}{{0,80}}[a-z]){_VALUE}{{7,}})",
)
_REST_OF_TOKEN = re.compile(r"[A-Za-z0-9_-]*")


@functools.cache
def rules() -> list[re.Pattern[str]]:
    """Loading takes a few tenths of a second, so the resident does it ahead of need."""
    from importlib import import_module

    found = [re.compile(rule, re.ASCII) for rule in _OWN_RULES]
    for detector in _LIBRARY_DETECTORS:
        module, name = detector.split(".")
        found += getattr(import_module(f"detect_secrets.plugins.{module}"), name).denylist
    return found


def redact(text: str) -> str:
    spans = []
    for rule in rules():
        for match in rule.finditer(text):
            if "secret" in rule.groupindex:
                spans.append(match.span("secret"))
            else:  # a vendor's rule may match just the start of a longer token
                rest = _REST_OF_TOKEN.match(text, match.end())
                spans.append((match.start(), (rest or match).end()))
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [text[done:start], MASK]
        done = max(done, end)
    return "".join(pieces) + text[done:]
