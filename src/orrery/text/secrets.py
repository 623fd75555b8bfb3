"""Take credentials out of text before it is staged, traced or logged.

A secret is known by its format, by its place in a URL or a command, or by a label near it. Most
vendors' formats come from detect-secrets. Near a label the value is judged, whatever the syntax:
the looser its tie to the label, the more random it has to look.
"""

import functools
import itertools
import re
from collections.abc import Iterator
from importlib import import_module
from typing import NamedTuple

from orrery.core.patterns import lazy_pattern

MASK = "[redacted]"
Span = tuple[int, int]

_GITLAB = "glpat-|gldt-|glft-|glsoat-|glrt-|glrtr-|glcbt-|glimt-|glptt-|glagent-|gloas-|glffct-"
# Trying every rule at every character would be most of the time that indexing sessions takes.
# A token has no space and is at least so long, so it is first sought among a text's long words.
_SHORTEST_TOKEN = 20
_LIBRARY_TOKENS = (
    "azure_storage_key.AzureStorageKeyDetector",
    "discord.DiscordBotTokenDetector",
    "github_token.GitHubTokenDetector",
    "gitlab_token.GitLabTokenDetector",
    "mailchimp.MailchimpDetector",
    "pypi_token.PypiTokenDetector",
    "sendgrid.SendGridDetector",
    "square_oauth.SquareOAuthDetector",
    "stripe.StripeDetector",
    "twilio.TwilioKeyDetector",
)
_OWN_TOKENS = (
    r"\bsk-(?:ant-|proj-|svcacct-|or-)[\w-]{16,}|\bsk-(?=[\w-]{0,40}\d)\w{20,}",
    r"\b(?:github_pat_|gh[pousr]_|npm_|hf_|whsec_|[rs]k_(?:test|live)_|dop_v1_)"
    r"(?=\w{0,60}[\dA-Z])\w{20,}",
    rf"\b(?:{_GITLAB})[\w-]{{20,}}(?:\.[0-9a-z]{{2}}(?=\.))?(?:\.[0-9a-z]{{9}}\b)?",
    r"\beyJ[\w=-]{8,2000}\.[\w=-]{8,8000}\.[\w=-]*",
)
# Any other rule comes with words of which a text must have one, in any case, for it to be tried.
_LIBRARY_RULES = {
    "aws.AWSKeyDetector": "a3t|abia|acca|akia|asia|aws",
    "slack.SlackDetector": "xox|slack",
    "telegram_token.TelegramBotTokenDetector": "|".join(f"{digit}:" for digit in range(10)),
}
_PASSWORD = r"(?:password|passwd|passphrase|passcode)"
_NO_REFERENCE = r"(?![$/~.<{\[])"  # not a variable, a path, a placeholder or our own mask
_ARGUMENT = (
    rf"""["']?(?P<secret>{_NO_REFERENCE}(?!-)(?:(?<=["'])[^"'\n]{{3,200}}|[^\s"'`]{{3,200}}))"""
)
_OWN_RULES = (
    ("", r"(?s)-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY.*?(?:-----END [A-Z0-9 ]{0,40}-----|\Z)"),
    ("aiza|ya29.|xox|xapp-", r"\bAIza[\w-]{30,}|\bya29\.[\w-]{20,}|\bx(?:ox[a-z]|app)-[\w-]{10,}"),
    (
        "://",
        r"""://[^\s:/@]{0,100}:(?P<secret>(?![$<{\[/]|\d+[/?#])[^\s"'`]{1,200}?)"""
        r"""@(?![^\s/"'`]{0,200}@)""",
    ),
    (
        "bearer|authorization:",
        r"(?i)\b(?:bearer|authorization: *(?:basic|token)) +(?P<secret>[\w.~+/=-]{16,})",
    ),
    # On a command line.
    ("-pass", rf"--(?:[a-z]{{1,20}}-)?{_PASSWORD}(?:=| +(?![a-z]+\b(?![^\s.,]))){_ARGUMENT}"),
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
# Each of the library's formats has this or "xox". Most prompts don't, and need not wait for it.
_TOKEN_LIKE = lazy_pattern(r"[\w+/=\\-]{20}|hooks\.slack")
_REST_OF_TOKEN = lazy_pattern(r"[A-Za-z0-9_-]*")

# Labels, in lower case. People choose passwords, so those need not look random.
_PASSWORD_LABELS = (
    *("password", "passwd", "passphrase", "passcode", "identified by"),
    *("密码", "密碼", "口令", "パスワード", "パスフレーズ", "暗証番号"),
    *("비밀번호", "패스워드", "암호", "비번"),
)  # fmt: skip
_TOKEN_LABELS = (
    *("secret", "token", "pwd"),
    *("密钥", "密鑰", "秘钥", "金鑰", "私钥", "令牌", "凭证", "憑證", "授权码"),
    *("トークン", "シークレット", "秘密鍵", "認証情報", "토큰", "시크릿"),
)  # fmt: skip
# These have other meanings too, unless a qualifier settles it: `api_key`, `smtp_pass`.
_VAGUE_LABELS = (
    *("key", "pass", "pw", "psk", "auth", "cred", "bearer", "cookie", "salt", "login", "sig="),
    *("キー", "鍵", "키"),
)
# Even so, these are often given a plain word: `lint_pass: "skipped"`, `USE_AUTH=disabled`.
_STATUS_LABELS = ("pass", "auth", "cred")
_LABEL = lazy_pattern("|".join((*_PASSWORD_LABELS, *_TOKEN_LABELS, *_VAGUE_LABELS)))
_QUALIFIED = lazy_pattern(
    r"(?:(?:api|access|secret|private|signing|encryption|master|license|アクセス|액세스|인증|비밀)"
    r"[ _-]?(?:key|キー|키)|[_-](?:pass|pw|auth|cred))\Z"
)
_QUALIFIED_AS_PUBLIC = lazy_pattern(
    r"(?:primary|foreign|unique|sort|partition|row|cache|idempotency|public)[ _-]?\Z", re.IGNORECASE
)
_LABEL_ENDING = lazy_pattern(r"(?:entials?|s|orization)?(?![a-z])")

# What can stand between a label and its own value: punctuation, and a verb or a particle.
_TIE = lazy_pattern(
    r"(?: (?:for|of|on|to|in|at)(?: [^\s,;]{1,40}){1,6}?(?= is| was|:))?"
    r"""[*_`"'\\\])]{0,3}"""
    r"(?P<sign> +(?:is|was)(?: now)?:? +(?!(?:changed|set|reset) to)"
    r"|(?: was| is)? +(?:changed|set|reset) to +|['’]?(?<=['’])s +"
    r"| *(?:[:=]+>?|[|：是为為は는은]|改[成为為]|设置?为) *(?:\n +)?|>"
    r"""|["']?\s+value[:=] *| +)"""
    r"""(?:[*_]{1,3} *)?(?:[bur](?=["']))?\\?(?P<quote>[`"'“‘「]?)""",
    re.IGNORECASE,
)
# Or, more loosely, anything but words: punctuation, line ends and a command's options.
_GAP = lazy_pattern(r"""(?:[\s,:=(\[\])"'`*\\>|]|(?<= )--?[a-z][a-z-]{0,20}(?=[ =])){1,16}""")
_VALUE = lazy_pattern(r"[!#%&*+\-./0-9=?@A-Z^_a-z~$]+(?<![.*])")
_QUOTED = lazy_pattern(r"""[^"'\n]{1,200}?(?=\\?["'])""")
_WORD = lazy_pattern(r"[\w/+$~.][\w!#%&*+\-./?@^~$]*(?<![.*?])(?:=+(?![\w\"'$]))?", re.ASCII)
_WORDS_AFTER = 12
_WORDS_BEFORE = 5
_WORDS_AFTER_VAGUE = 4
_REACH = 300  # characters

# Digits that belong to a term or a measure: base64url, HS256, 32-byte.
_TERM = lazy_pattern(
    r"(?<![a-z\d])(?:base(?:32|58|62|64)|sha-?(?:1|2|3|224|256|384|512)|md5|[hrep]s(?:256|384|512)"
    r"|aes-?(?:128|256)|rsa-?\d{4}|(?:ed|x)25519|x\.?509|pkcs#?\d\d?|pbkdf2|argon2|oauth-?[12]"
    r"|utf-?(?:8|16)|u?int(?:32|64)|ipv[46]|auth0|1password|(?:uuid-?)?v\d|2fa|k8s|s3|ec2)"
    r"(?=(?:url|sum|id|hex|[a-z]+ed)?(?-i:(?![a-z\d])))"
    r"|^\d[\d.+-]*(?:bit|byte|char|digit|sec|min|hour|day|week|month|year|[km]\b)",
    re.IGNORECASE,
)
_FILE_OR_MEMBER = lazy_pattern(r"[\w/.@-]*[A-Za-z\d]\.[a-z]{1,5}|[a-z]\w*(?:\.[A-Za-z_]+\d?)+")
# A password may have a dot too. These have a folder, a known ending or a member's name besides.
_SURELY_FILE_OR_MEMBER = lazy_pattern(
    r"[/@]|\..*[._A-Z]|\.(?:ya?ml|json|toml|ini|conf|cfg|env|txt|md|xml|pem|key|py|[jt]sx?|sh|go)\Z"
)
_HEXADECIMAL = lazy_pattern(r"(?:0x|[a-z]{1,10}[_-])?(?P<digits>[\da-f-]{16,})", re.IGNORECASE)
# Hashes and ids are random too, and say so.
_NAMED_AS_PUBLIC = lazy_pattern(
    r"(?:(?<![a-z])(?:commit|sha\d*|hash|digest|checksum|revision|id|uuid|fingerprint)s?)\W{1,5}\Z",
    re.IGNORECASE,
)
# A commit, a UUID or a generated name. Some secrets have these shapes, so the sentence decides.
_ID = lazy_pattern(
    r"[\da-f]{7,12}|[\da-f]{40}|(?i:[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})"
    r"|(?:[a-z]+-)+[\da-z]{5,17}(?:-[\da-z]{5})?"
    r"|(?:[a-z]+-){2,}[\da-z]{1,16}(?:-[\da-z]{1,16})*"
)
_SLUG = lazy_pattern(r"(?<![\w-])[a-z\d_]+(?:-[a-z\d_]+){2,}(?![\w-])", re.ASCII)
# The next key of a frontmatter, such as the session that a note came from.
_NAMED_ON_OWN_LINE = lazy_pattern(r"""\n *\w*(?:_ref|Id|session): *["']?\Z""")
_NAMED_AS_PLACE = lazy_pattern(r"(?:\b(?:in|on|at|since|until|before|after|by) |在 ?)`?\Z")
# A word that leads on to another subject, as in "token refresh". These few stay with the label.
_OTHER_SUBJECT = lazy_pattern(
    r"`? (?!(?:is|was|are|as|for|of|to|from|in|on|at|that|which|you|we|they|here|below|value"
    r"|now|should|will|set|changed)\b)[a-z]+(?![\w=-])"
)
# What is said of a password in its place: a type, a state, or a word with an English ending.
_DESCRIPTION = lazy_pattern(
    r"string|secretstr|varchar|boolean|number|object|optional|mandatory|default|missing|hidden"
    r"|(?:in)?(?:valid|correct)|unknown|secret|password|[a-z-]+(?:ed|ly|tion|ment|[ai]ble|ive)"
    r"|[a-z]+(?:ating|izing|ising)",
    re.IGNORECASE,
)
_LONG_WORD = lazy_pattern(r"[A-Za-z][a-z]{12,}")
_JOINED_WORDS = lazy_pattern(r"[A-Za-z]{3,}(?:-[A-Za-z]{3,}){2,}")
_GROUPS = lazy_pattern(r"[a-z\d]{4}(?: [a-z\d]{4}){3,}\b", re.IGNORECASE | re.ASCII)
_CALL = lazy_pattern(r"[\w.]+\(\)|[a-z][a-z\d]*[A-Z_.][\w.]*[(\[]", re.ASCII)
_NAME_IN_CODE = lazy_pattern(r"[A-Za-z][a-z]*(?:[A-Z_.][a-z]*)+")
_END_OF_CLAUSE = lazy_pattern(r"""[ \t]*(?:[\r\n]|\Z)|[.,;](?:\s|\Z)|[`"'*。，]| +[#|(]""")
# For each letter, those that often follow it in English words and in identifiers.
_FOLLOWERS = {
    "a": "bcdfgiklmnprstuvwxy", "b": "aeijlorsuy", "c": "acehiklorstuy", "d": "abdegilorsuy",
    "e": "abcdefgilmnpqrstvwxy", "f": "aefilortuy", "g": "aeghilnorsu", "h": "aeiortu",
    "i": "abcdefglmnoprstvxz", "j": "aeosu", "k": "eifins", "l": "adefilopstuvy",
    "m": "abdeilmopsu", "n": "acdefgiklnopstuvy", "o": "abcdfgijklmnoprstuvwx",
    "p": "adehiloprstuy", "q": "lu", "r": "acdefgiklmnoprstuvy", "s": "acehiklmopqstuwy",
    "t": "acehilmoprstuwy", "u": "abcdefgilmnprst", "v": "aeio", "w": "aehinors", "x": "acepit",
    "y": "elmnopst", "z": "aeio",
}  # fmt: skip
_RANDOM_SHARE = 0.45  # of neighbouring characters; names have about 0.15, random text 0.7


def _is_unusual(first: str, second: str) -> bool:
    """Whether two neighbouring letters or digits are rare within a word or a number."""
    if first.isdigit() or second.isdigit():
        return first.isdigit() != second.isdigit()
    if first.islower() and second.isupper():
        return True
    return second.lower() not in _FOLLOWERS[first.lower()]


def _looks_random(value: str) -> bool:
    if len(value) < 10 or _FILE_OR_MEMBER.fullmatch(value):
        return False
    if value[0] in "$~." or (value[0] == "/" and re.search(r"[._-]", value)):
        return False  # a variable or a path; base64 may begin with a slash too
    if found := _HEXADECIMAL.fullmatch(value):
        return bool(re.search(r"\d[a-fA-F]|[a-fA-F]\d", found["digits"]))
    runs = re.findall(r"[A-Za-z\d]+", _TERM.sub(" ", value))
    pairs = [pair for run in runs for pair in itertools.pairwise(run)]
    unusual = sum(itertools.starmap(_is_unusual, pairs))
    has_symbol = bool(re.search(r"[!#%&*@^$]", value))
    if not has_symbol and max(map(len, runs), default=0) < 9 and len(runs) < 4:
        return False  # a name with a short suffix
    if len(pairs) < 16 and (value.islower() or value.isupper()) and not re.search(r"\d", value):
        return False  # abbreviations
    needed = _RANDOM_SHARE if len(pairs) < 24 else _RANDOM_SHARE - 0.1
    return unusual >= max(4, needed * len(pairs))


def _looks_chosen(value: str) -> bool:
    """Whether a value mixes letters and digits as a password does: "expired" does not."""
    if len(value) < 7 or value[0] in "$/~.":
        return False
    if _FILE_OR_MEMBER.fullmatch(value) and _SURELY_FILE_OR_MEMBER.search(value):
        return False
    return bool(re.search(r"[A-Za-z]", value) and re.search(r"\d", _TERM.sub("", value)))


def _meets_password_policy(value: str) -> bool:
    """Whether a value has both cases, a digit and a sign, as names and words do not."""
    kinds = ("[a-z]", "[A-Z]", r"\d", "[!#%&*@^$]")
    is_mixed = all(re.search(kind, value) for kind in kinds)
    return is_mixed and _looks_chosen(value) and not re.search("[/.]", value)


def _is_phrase(value: str, *, is_password: bool) -> bool:
    """Whether a value is several words run together. Only a password's may have hyphens."""
    is_joined = _LONG_WORD.fullmatch(value) or (is_password and _JOINED_WORDS.fullmatch(value))
    return bool(is_joined) and not _DESCRIPTION.fullmatch(value)


def _stands_alone(value: re.Match[str], sign: str) -> bool:
    """Whether a value is all that its label is given, and neither code nor a description."""
    text, word = value.string, value[0]
    if not _END_OF_CLAUSE.match(text, value.end()) or not word[0].isalnum():
        return False
    if _DESCRIPTION.fullmatch(word) or _FILE_OR_MEMBER.fullmatch(word) or _TERM.match(word):
        return False
    if "/" in word or (word.isupper() and "_" in word):  # where it is kept
        return False
    is_in_code = sign == "=" or text.startswith((",", ";"), value.end())
    return not (is_in_code and _NAME_IN_CODE.fullmatch(word))


def _random_groups(text: str, start: int) -> Span | None:
    """A password that is written in groups of four, as those that sites generate are."""
    groups = _GROUPS.match(text, start)
    if not groups:
        return None
    pairs = [pair for group in groups[0].split() for pair in itertools.pairwise(group)]
    return groups.span() if sum(itertools.starmap(_is_unusual, pairs)) >= 2 else None


def _value_at(text: str, start: int) -> re.Match[str] | None:
    """The value that begins here, unless it is a reference, a placeholder or a call."""
    value = _VALUE.match(text, start)
    if not value or len(value[0]) < 6 or value[0][0] in "$/~.":
        return None
    if text.startswith(("-...", "_..."), value.end() - 1):
        return None  # sk-ant-...
    has_number = re.search(r"\d\d", _TERM.sub("", value[0]))  # a function has at most a version
    if _CALL.match(text, start) and not has_number and not _looks_random(value[0]):
        return None
    return value


def _own_value(text: str, label: Span) -> Span | None:
    """The value that is given to a label, if it can be a secret without looking random."""
    name = text[slice(*label)]
    is_password = name.lower() in _PASSWORD_LABELS
    is_status = name.lower().startswith(_STATUS_LABELS) and not is_password
    tie = _TIE.match(text, label[1])
    if not tie:
        return None
    sign, start = tie["sign"].strip(), tie.end()
    is_assigned = sign.startswith((":", "=", "value", "："))
    # After `"password"`, a space and a quote begin the next string of a list.
    is_named = is_password and (sign in ("is", "was") or tie.start("sign") == label[1])
    if tie["quote"] in ("'", '"') and (is_assigned or is_named) and not is_status:
        quoted = _QUOTED.match(text, start)
        if quoted and len(quoted[0]) >= 6 and quoted[0][0] not in "$<{[ ":
            # A form's caption has spaces too, but it has a capital or names its field.
            is_caption = not quoted[0].islower() or _LABEL.search(quoted[0])
            may_have_spaces = is_password and (sign in ("is", "was") or not is_caption)
            if may_have_spaces or " " not in quoted[0]:
                return quoted.span()
    if is_password and (groups := _random_groups(text, start)):
        return groups
    value = _value_at(text, start)
    if not value:
        return None
    is_capitalised = name == "PASS" or (name.isupper() and not is_status)
    is_variable = tie[0] == "=" and (name == "password" or is_capitalised)
    is_element = tie[0] == ">" and text.startswith("</", value.end())
    is_option = "--" in text[max(label[0] - 25, 0) : label[0]].rpartition(" ")[2]
    is_pin = is_password and bool(sign) and value[0].isdigit()
    is_tied = bool(sign or tie["quote"]) or is_password or is_option
    if is_variable or is_element or is_pin or (is_tied and _looks_chosen(value[0])):
        return value.span()
    if sign and _is_phrase(value[0], is_password=is_password):
        return value.span()
    if is_assigned and (is_password or is_capitalised) and _stands_alone(value, sign):
        return value.span()
    return None


def _next_value(text: str, label: Span) -> Span | None:
    """The value that follows a label with no word between them, if it looks like a password."""
    gap = _GAP.match(text, label[1])
    value = _value_at(text, gap.end()) if gap else None
    if not gap or not value or text.startswith((":", "("), value.end()):
        return None
    name, word = text[slice(*label)], value[0]
    is_password = name.lower() in _PASSWORD_LABELS
    if not (is_password or name.isupper() or "--" in gap[0] or ":" in gap[0]):
        return None  # prose that goes on after "token"
    is_name = bool(re.search("[-_/=.]", word))
    is_chosen = _meets_password_policy(word) or (_looks_chosen(word) and not is_name)
    is_phrase = gap[0] != " " and _is_phrase(word, is_password=is_password)
    return value.span() if is_chosen or is_phrase else None


def _words_near(text: str, label: Span, *, is_vague: bool) -> Iterator[re.Match[str]]:
    """The words that follow a label, and those just before it on its line."""
    start, end = label
    after = _WORD.finditer(text, end, end + _REACH)
    yield from itertools.islice(after, _WORDS_AFTER_VAGUE if is_vague else _WORDS_AFTER)
    if not is_vague:
        reach = max(start - _REACH, 0)
        line = max(text.rfind("\n", reach, start), reach)
        before = [word for word in _WORD.finditer(text, line, start) if word.end() < start]
        yield from before[-_WORDS_BEFORE:]


def _slug_around(text: str, label: Span) -> range:
    """The name of a note or a pod that has the label among its words, and goes on after it."""
    start, end = label
    for slug in _SLUG.finditer(text, max(start - _REACH, 0), end + _REACH):
        if slug.start() <= start and end < slug.end():
            return range(*slug.span())
    return range(0)


def _is_id_of_something_else(text: str, label: Span, word: re.Match[str]) -> bool:
    """Whether a word has the shape of an id, in a sentence that does not give it to the label."""
    start, end = word.span()
    slug = _slug_around(text, label)
    if start in slug:
        return all(len(part) <= 16 or _ID.fullmatch(part) for part in word[0].split("-"))
    if not _ID.fullmatch(word[0]):
        return False
    if _QUALIFIED_AS_PUBLIC.search(text, max(label[0] - 12, 0), label[0]):
        return True
    if _NAMED_ON_OWN_LINE.search(text, label[1], start):
        return True
    before = text[max(start - 20, 0) : start]
    if before.rstrip(" \"'`").endswith(("=", ":")):
        return False
    is_link = before.endswith("[") and "-" in word[0]
    if slug or is_link or _NAMED_AS_PLACE.search(before):
        return True
    if end < label[0] and _OTHER_SUBJECT.match(text, end):
        return True
    following = _OTHER_SUBJECT.match(text, label[1])
    return bool(following and following.end() != end)


def _random_values(text: str, label: Span, *, is_vague: bool) -> Iterator[Span]:
    """The words near a label that look like secrets wherever they stand."""
    is_password = text[slice(*label)].lower() in _PASSWORD_LABELS
    for word in _words_near(text, label, is_vague=is_vague):
        start = word.start()
        if not (_looks_random(word[0]) or (is_password and _meets_password_policy(word[0]))):
            continue
        if _NAMED_AS_PUBLIC.search(text, max(start - 20, 0), start):
            continue
        if _is_id_of_something_else(text, label, word):
            continue
        end = (_WORD.match(text, start) or word).end()  # it may go on beyond the reach
        if text[start - 1 : start] in ("'", '"'):  # in quotes, any sign can be part of it
            quoted = _QUOTED.match(text, start)
            if quoted and " " not in quoted[0]:
                end = max(end, quoted.end())
        yield start, end


def _key_variables_value(text: str, label: Span) -> Span | None:
    """Most `_KEY`s are no secrets (SORT_KEY=created_at2), so theirs must be long, with capitals."""
    span = _own_value(text, label)
    value = text[slice(*span)] if span else ""
    return span if len(value) >= 12 and not value.islower() and _looks_chosen(value) else None


def _labelled(text: str, lowered: str) -> Iterator[Span]:
    """The secrets that only a label gives away."""
    covered = range(0)
    for found in _LABEL.finditer(lowered):
        name, start, end = found[0], *found.span()
        if start in covered:
            continue
        if name.isascii() and name[-1] != "=":
            ending = _LABEL_ENDING.match(text, end)
            if not ending:  # "tokenizer", "keyboard"
                continue
            end = ending.end()
        is_vague = name in _VAGUE_LABELS
        if is_vague and _QUALIFIED.search(lowered, max(start - 12, 0), found.end()):
            is_vague = False
        spans = list(_random_values(text, (start, end), is_vague=is_vague))
        is_plural = lowered[found.end() : end] == "s" and name != "cred"
        own = None
        if not is_vague and not is_plural:
            own = _own_value(text, (start, end)) or _next_value(text, (start, end))
        elif text.endswith("_KEY", 0, end):
            own = _key_variables_value(text, (start, end))
        if own:
            spans.append(own)
        for span in spans:
            covered = range(*span)
            yield span


class Rules(NamedTuple):
    tokens: list[re.Pattern[str]]
    others: list[tuple[list[str], re.Pattern[str]]]  # each with its words


@functools.cache
def _own_rules() -> Rules:
    return Rules(
        [lazy_pattern(rule, re.ASCII) for rule in _OWN_TOKENS],
        [(words.split("|"), lazy_pattern(rule, re.ASCII)) for words, rule in _OWN_RULES],
    )


def _library_patterns(detector: str) -> list[re.Pattern[str]]:
    module, name = detector.split(".")
    return list(getattr(import_module(f"detect_secrets.plugins.{module}"), name).denylist)


@functools.cache
def rules() -> Rules:
    """Loading takes a few tenths of a second, so the resident does it ahead of need."""
    tokens = [rule for detector in _LIBRARY_TOKENS for rule in _library_patterns(detector)]
    others = [
        (words.split("|"), rule)
        for detector, words in _LIBRARY_RULES.items()
        for rule in _library_patterns(detector)
    ]
    return Rules(_own_rules().tokens + tokens, _own_rules().others + others)


def _rules_to_try(text: str, lowered: str) -> set[re.Pattern[str]]:
    long_words = " ".join([word for word in text.split() if len(word) >= _SHORTEST_TOKEN])
    tokens, others = rules() if _TOKEN_LIKE.search(long_words) or "xox" in text else _own_rules()
    found = {rule for words, rule in others for word in words if word in lowered}
    if long_words:
        found.update(rule for rule in tokens if rule.search(long_words))
    return found


def secret_spans(text: str) -> list[Span]:
    """Where the secrets are, in order and without overlaps."""
    lowered = text.replace("İ", "i").lower()  # the one letter whose lower case is longer
    spans = list(_labelled(text, lowered))
    for rule in _rules_to_try(text, lowered):
        for match in rule.finditer(text):
            if "secret" in rule.groupindex:
                spans.append(match.span("secret"))
            else:  # a vendor's rule may match just the start of a longer token
                rest = _REST_OF_TOKEN.match(text, match.end())
                spans.append((match.start(), (rest or match).end()))
    merged: list[Span] = []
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
