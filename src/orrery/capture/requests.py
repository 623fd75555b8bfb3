"""What a user explicitly asks to have remembered, found by rule and with no model."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from orrery.core.patterns import lazy_pattern
from orrery.text.scripts import CJK, width
from orrery.text.sentences import QUESTION, sentences

MOST_REQUESTS = 3
_LONGEST_SENTENCE, LONGEST_REQUEST = 660, 2_000
_LEAST_WIDTH = 8
# People type before or after what they paste, so the middle of a huge prompt is not theirs.
_END_CHARACTERS = 50_000
_LINES_AT_EACH_END = 100
_LONGEST_LINE = 2_000


def _any(*patterns: str) -> re.Pattern[str]:
    return lazy_pattern("|".join(f"(?:{pattern})" for pattern in patterns), re.IGNORECASE)


_FENCE = lazy_pattern(r"`{3,}|~{3,}|\"{3}")
_TAG = lazy_pattern(r"<(/?)([a-z]{1,20}[-_][a-z_-]{1,30}|pre|code|log|blockquote)\b[^<>\n]{0,200}>")
_PASTED_LINE = _any(
    r" {4}|\t| {0,3}(?:[>|$#+@{＞]|//|/\*|--)",
    r"\W{0,3}(?:\d{4}[-/]\d\d[-/]\d\d|\d\d:\d\d)|\[[^\]]{1,40}\]|\S{1,200}:\d+:",
    r"(?:npm )?(?:\w*error|err!|warn(?:ing)?|info|debug|fatal|hint|remote|assistant|claude)[: ]",
)
_ANNOUNCES_PASTE = _any(
    r"\b(?:says?|said|wrote|reads|prints?|output|logs?|error|message|e-?mail|readme|docs?|text"
    r"|comment|translate|summari[sz]e|proofread|rewrite|review|here(?:'s| is| are))\b",
    "日志|日誌|报错|報錯|输出|輸出|翻译|翻譯|写着|寫著|[说說]|文档|文件|原文",
    "ログ|エラー|出力|翻訳|訳して|要約|書いて|引用|로그|에러|출력|번역|요약|문서",
)
_EXCEPTION = lazy_pattern(r"(?i)(?:unless|except|but only|only if)\b|除非|ただし|但し|단,|다만")
_BEFORE_COLON = lazy_pattern(r"(.*?)(?:：|:(?: |$))")
_QUOTED = lazy_pattern(
    r'"[^"]*"|“[^“”]*”|「[^「」]*」|『[^『』]*』|`[^`]*`|(?<!\w)[\'‘][^\'‘’]*[\'’](?!\w)'
)
_BULLET = lazy_pattern(r"^(?:[-*•・]\s*|\d{1,2}[.)]\s+)")
_FILLER = lazy_pattern(
    r"(?:(?:(?:and|also|but|so|oh|ok|okay|no|nope|hey|btw|by the way|please|pls|just|actually"
    r"|again|thanks|important|one more thing|claude)\b"
    r"|另外|还有|還有|对了|對了|不对|不對|好的|[请請]|麻[烦煩]|你|あと|それと|ちなみに|なお"
    r"|그리고|참고로|아니)[\s,:，、：—-]*){0,4}",
    re.IGNORECASE,
)
_LEAD_IN = _any(
    r"(?:(?:(?:can|could|will|would) you(?: please)?|i (?:want|need) you to|always) )?"
    r"(?:remember|memori[sz]e|(?:keep|bear) in mind|make a note|(?:don't|do not|never) forget)"
    r"(?: this| (?:that|these(?: \w+)?|the following)(?=[:,]))?"
    r"(?: for (?:next time|the future|(?:later|future)(?: sessions)?))?"
    r"(?: that\b|\s*[:,—-]|(?= (?:we|i|our|my|the)\b)|(?: this| that)?[.!]?$)",
    r"(?:(?:note|write) (?:this|that|it) down|(?:new|standing) rule)\b[^:]{0,40}:",
    r"(?:note )?for (?:future reference|future sessions|the future|next time)\b[:,]?(?: that\b)?",
    r"(?:save|add|commit|store) (?:this |that |it )?(?:to|in) (?:your )?memory(?: that\b|:|\.?$)",
    r"(?:[帮幫给給]我|要|一定要|[务務]必)?(?:[记記]住|牢[记記]"
    r"|[记記]一下(?=[：:，,])|[记記]下[来來]?(?=[：:，,]))"
    r"(?![了的密])(?:一下|[这這][一个個]?[点點条條]?(?=[：:，,。]|$))?",
    r"(?:これ[をは]?|今後のために、?)?(?:覚え|おぼえ|記憶し|メモし)(?:ておいて|といて|て)"
    r"(?:ください|ほしい|ね)?(?:[：:、。]|$)",
    r"(?:이거 |이것 |꼭 )?(?:기억해|명심해|메모리에 저장해) ?"
    r"(?:둬|줘|두세요|주세요|라)?(?:[:,.!]|$)",
)
# The user has had to say it before, so it is a lasting rule. It may stand before or after that.
_TOLD_BEFORE = _any(
    r"(?:(?:as|like) )?i(?:'ve| have)? (?:already told you|told you|keep telling you)"
    r"(?: (?:this|that|so))?(?: (?:before|already|\w+ times))*(?:[.!]*$|[,:] | to | (?=not to))",
    r"how many times (?:do|must|have) i (?:have to )?(?:tell|told|say|said)(?: you| it| this)?"
    r"(?:[?.!]*$|[,:] | to | (?=not to))",
    r"我?(?:之前|都|已[经經]|早就)*(?:跟你|和你)?(?:[说說][过過]了?|[说說]了(?:多少|好[几幾]|很多)[次遍]了?)(?:[，,：。！]|$)",
    r"(?:前にも|何度も)言(?:った|いました)(?:よね|でしょ|けど|が)?(?:[、。！？]|$)",
    r"(?:전에도 |내가 |몇 번을 )*말했잖아요?(?:[,.!]|$)",
)
_TOLD_BEFORE_AFTERWARDS = lazy_pattern(
    r"(?i)[,;—-] (?:as |like )?i(?:'ve)? (?:already )?told you.{0,20}$"
)
_LATER_LEAD_IN = lazy_pattern(r"(?:[,;]|\band)(?: also| please)? remember that ", re.IGNORECASE)
_LEAD_OUT = _any(
    r"[,;—-] (?:so |please )?(?:remember|(?:don't|do not) forget) (?:that|this|it)"
    r"(?: for (?:next time|later|the future))?(?:,? please)?[.!]?$",
    r"[，,](?:[请請你]|[帮幫]我)?[记記]住(?:[这這]一?[点點个個])?[。！]?$",
    r"(?:ことを?|のを|と|って|ので|から|[を、])、?(?:覚え|記憶し)(?:ておいて|といて|て)"
    r"(?:ください|ほしい|ね)?[。！]?$",
    r"(?:꼭 )?(?:기억해|명심해) ?(?:둬|줘|두세요|주세요|라)?[.!]?$",
)
_STANDING = _any(
    r"^(?:from now on|from here on|going forwards?|in (?:the )?future(?=,)|henceforth)\b",
    r"^(?:whenever|every time|when) you [^,]*, (?:always|never) ",
    r"\b(?:from now on|going forward)[.!]?$",
    r"^(?:(?:can|could|will|would) you(?: please)? |always )?remember (?:to|always|never|not to) ",
    # An imperative follows: not "never mind", "always fails", "never seen" or "always the same".
    r"^(?:you (?:should|must) )?(?:always|never|(?:don't|do not) ever) "
    r"(?!(?:mind|the|an?|in|on|at|when|after|before|once|been|seen|had|got|saw|heard|knew|thought"
    r"|said|ran|did|was|done|good|nice|fun|happy|true|false|null|empty|zero|\w+[^e\W]ed"
    r"|\w+[^su\W]s|\w{3,}ing)\b)[a-z]",
    r"^(?:don't|do not|stop) .*\b(?:ever again|any ?more|without (?:asking|my|checking with))\b",
    r"^(?:don't|do not) (?:run|use) .* again[.!]?$",
    # Habits, unlike "stop running the server".
    r"^(?:stop|quit) (?:add|append|us|putt|writ|ask|creat|includ|mention|suggest|apologi[sz]|leav"
    r"|say|insert|prefix|wrapp|sign)ing ",
    r"^we (?:must not|(?:must|should) (?:never|always)) ",
    r"^(?:we(?:'ve| have)?|i(?:'ve| have)?|the team(?: has)?) (?:decided|settled on) "
    r"(?!to (?:wait|skip|try|stop for|take a|call it|head|go (?:to|for|home)"
    r"|go with (?:option|[a-z\d]\b)))",
    r"^(?:don't|do not) use .{1,40}(?:in this (?:repo|project)|, we use )",
    r"^(?:不要|[别別])再(?:加|添加|[写寫])",
    r"(?:付ける|つける|入れる|使う|書く)のは?(?:もう)?やめて",
    r"그만 ?(?:붙여|넣어|써|추가해)",
    r"^(?:we(?:'ve| have)? agreed (?:to|on|that) |decision: )",
    r"^(?:我[们們]|团队|團隊)?(?:已[经經])?[决決]定了?"
    r".{0,12}?(?:用|不再|把|以[后後])",
    r"(?:ことに(?:決め|し)|に決め|に決定し)(?:た|ました)[。！]?$",
    r"(?:기로 (?:결정)?|[으]?로 (?:결정|정))했(?:어요?|다|습니다)[.!]?$",
    r"^(?:ask|check with|confirm with) me (?:first )?before ",
    r"^before (?:you \w+|\w+ing)\b[^,]*,? (?:always )?(?:ask|check with) me\b",
    r"[前都](?:一定|必[须須]|[请請要都])*先(?:[问問](?:一下|[过過])?我|跟我[确確][认認])",
    r"前に(?:は)?、?(?:必ず)?(?:私に)(?:必ず)?(?:確認|聞い)\S{0,8}$",
    r"전에(?:는)? ?(?:꼭 |항상 |먼저 |나한테 |나에게 )*물어.{0,8}$",
    r"^(?:不要|[别別])再(?:[运運执執]行|跑)",
    r"^(?:以[后後]|今[后後](?![はものと、])|往[后後]|[从從](?:现在|現在|今天|今)(?:开始|開始|起|以[后後]))"
    r"(?!再[说說看做]|可能|也[许許]|有空|[会會的])"
    r"[^ぁ-ん]*(?:都|一律|不要|不准|不[许許]|[别別请請用要先]|必[须須]|[记記]得|[统統]一)[^ぁ-ん]*$",
    r"^下次(?:[记記]得|不要|[别別]|[请請]|一定|[务務]必)",
    r"^(?:永[远遠]|千[万萬]|[绝絕][对對]|任何[时時]候都?)(?:不要|[别別]|不准|不[许許]|不能)",
    r"^(?:不要|[别別])再(?:使用|用)",
    r"^(?:始[终終]|一律|永[远遠])(?:使用|用|要)|^每次.*都(?:要|必[须須])(?!等|花)",
    # The adverb must govern the request: not "absolute path", nor "always fails, so look".
    r"(?:今後(?!の)|これから[は、]|以後|以降は|次回から|次から|(?<![非正異通])常に|必ず"
    r"|絶対(?![パ値座参])|二度と)(?:(?!ので|んだけど|のですが).){0,80}"
    r"(?:[てで](?:ください|下さい|ほしい|ね)?|こと|ように|禁止|[るすうくむ]な|お願いします)[。！!]?$",
    r"^(?:앞으로(?!의)|이제부터|지금부터|다음부터).*[해려어아여워춰][.!]?$",
    # A bare -해 may be a statement ("always fails"), so other adverbs need a plain request.
    r"(?:앞으로(?!의)|이제부터|지금부터|다음부터|항상|언제나|다시는|절대(?! ?(?:경로|값|좌표)))"
    r"(?:(?!는데 |[해어아꿔려]서 ).){0,80}"
    r"(?:줘|세요|[ 지]마|[해써]라|말아|[할쓸말] 것|금지|하자|써|사용해)[.!]?$",
)
_POLITE = lazy_pattern(
    r"(?:can|could|will|would) you(?: please)? remember (?:that|to) ", re.IGNORECASE
)
_ONE_OFF = _any(
    r"\b(?:for now|this time|today|right now|(?:this|the current) (?:task|session|pr|chat))\b",
    "[这這]次|本次|[暂暫][时時]|今回|今日|とりあえず|이번|오늘|일단",
)
# Where the user turns from what is to be kept to what is to be done.
_TASK = _any(
    r"(?:now|next|then|anyway|meanwhile|let'?s|go|please|(?:can|could|will|would) you|thanks?"
    r"|i (?:want|need) you|fix|add|write|make|create|update|run|check|look|show|tell|explain|find"
    r"|implement|refactor|remove|delete|rename|help|continue|start|try|review)\b",
    "现在|現在|接下[来來]|下面|[帮幫]我|[请請]|麻[烦煩]|[继繼][续續]|[谢謝]{2}|では|じゃあ|さて|次に|이제|그럼",
    r".*(?:[てで](?:ください|下さい)?|줘|주세요)[。.！!]?$",
)


class Sentence(NamedTuple):
    text: str
    gap: str  # what stood before it: a space, or a line break and perhaps a bullet


class RememberRequest(NamedTuple):
    text: str  # empty for a bare "remember this"
    goes_on: bool = False  # whether the sentences after it may belong to it


def find_requests(prompt: str) -> list[str]:
    """The facts and standing corrections that the user asks to have kept, as text to save."""
    found: list[str] = []
    for paragraph in _own_paragraphs(prompt):
        for request in _requests(paragraph):
            if width(request) >= _LEAST_WIDTH:
                found.append(request)
    return list(dict.fromkeys(found))[:MOST_REQUESTS]


def _without_tagged(prompt: str) -> str:
    """The prompt less blocks such as <orrery-recall>. Only that one runs on when left open."""
    kept, start, opened = [], 0, ""
    last_closed = {tag[2]: tag.start() for tag in _TAG.finditer(prompt) if tag[1]}
    for tag in _TAG.finditer(prompt):
        closing, name = tag.groups()
        if closing and name == opened:
            start, opened = tag.end(), ""
        elif not (closing or opened) and (
            name == "orrery-recall" or last_closed.get(name, -1) > tag.start()
        ):
            kept.append(prompt[start : tag.start()])
            opened = name
    return "\n".join(kept if opened else [*kept, prompt[start:]])


def _without_middle(text: str) -> str:
    """Of a huge paste only the ends are read, and the fences between them."""
    if len(text) <= 4 * _END_CHARACTERS:
        return text
    start = text.find("\n", _END_CHARACTERS) + 1
    end = text.rfind("\n", 0, -_END_CHARACTERS) + 1
    if not 0 < start < end:
        return text
    fences = [line for line in text[start:end].split("\n") if "```" in line or "~~~" in line]
    return "\n".join([text[:start], *fences, text[end:]])


def _unfenced_lines(text: str) -> Iterator[str]:
    fence = ""
    for line in text.splitlines():
        marks = _FENCE.findall(line)
        if fence:
            fence = "" if any(mark.startswith(fence) for mark in marks) else fence
        elif len(marks) % 2:
            fence = marks[-1]
            yield ""
        else:
            yield line.rstrip()


def _own_paragraphs(prompt: str) -> Iterator[list[Sentence]]:
    """The sentences of each run of lines that the user seems to have typed."""
    lines = list(_unfenced_lines(_without_middle(_without_tagged(prompt))))
    if len(lines) > 2 * _LINES_AT_EACH_END:
        lines[_LINES_AT_EACH_END:-_LINES_AT_EACH_END] = [""]
    paragraph: list[Sentence] = []
    announced = pasting = False
    for line in lines:
        pasting = bool(line) and (pasting or announced)
        announced = announced and not line
        if not line or pasting or len(line) > _LONGEST_LINE or _PASTED_LINE.match(line):
            yield paragraph
            paragraph = []
            continue
        bullet = _BULLET.match(line.strip())
        gap = "\n" + (bullet[0] if bullet else "")
        for sentence in sentences(_BULLET.sub("", line.strip())):
            intro = _BEFORE_COLON.match(sentence)
            if intro and _ANNOUNCES_PASTE.search(intro[1]) and not _has_content(sentence):
                announced = line.endswith((":", "："))
                break
            paragraph.append(Sentence(sentence, gap))
            gap = "" if sentence.endswith(("。", "！", "？")) else " "
    yield paragraph


def _sequel(following: list[Sentence], *, announced: bool) -> str:
    """The sentences that go on with a fact, up to a question, a task or another request.

    What is `announced` ("remember this:") may well be worded as a task or a rule."""
    text = ""
    for at, (sentence, gap) in enumerate(following):
        is_content = bool(gap.strip()) or (announced and at == 0)
        if len(text) + len(sentence) > LONGEST_REQUEST or QUESTION.search(sentence):
            break
        if not is_content and (_TASK.match(sentence) or _request(sentence)):
            break
        text += gap + sentence
    return text


def _requests(paragraph: list[Sentence]) -> Iterator[str]:
    sequel = ""
    for at, (sentence, _) in enumerate(paragraph):
        request = None if sentence in sequel else _request(sentence)
        if request is None:
            continue
        text = request.text
        if request.goes_on:
            sequel = _sequel(paragraph[at + 1 :], announced=not text and sentence[-1] in ":：")
            text = (text + sequel).strip()
        elif text and (after := paragraph[at + 1 : at + 2]) and _EXCEPTION.match(after[0].text):
            text += after[0].gap + after[0].text
        if not text and at:  # a bare "remember that" points at the sentence before it
            before = paragraph[at - 1].text
            text = "" if _request(before) or QUESTION.search(before) else without_filler(before)
        yield text


def without_filler(sentence: str) -> str:
    filler = _FILLER.match(sentence)
    return sentence[filler.end() if filler else 0 :]


def own_statements(prompt: str) -> Iterator[str]:
    """The sentences that the user typed, less questions and what holds only for now."""
    for paragraph in _own_paragraphs(prompt):
        for sentence, _ in paragraph:
            own = _QUOTED.sub("x", sentence[:_LONGEST_SENTENCE])
            if len(sentence) <= _LONGEST_SENTENCE and not (
                QUESTION.search(own) or _ONE_OFF.search(own)
            ):
                yield sentence


def _request(sentence: str) -> RememberRequest | None:
    if len(sentence) > _LONGEST_SENTENCE:
        return None
    sentence = without_filler(sentence)
    sentence = re.sub(r"(?i),? (?:ok|okay|got it)\?$", "", sentence)  # which asks nothing
    # Masking keeps the length, so that positions hold for the sentence itself.
    own = _QUOTED.sub(lambda quote: "x" * len(quote[0]), sentence).replace("’", "'")
    if lead := _TOLD_BEFORE.match(own):
        return RememberRequest(re.sub("^not to ", "don't ", _content(sentence[lead.end() :])))
    if QUESTION.search(own) and not _POLITE.match(own):
        return None
    if lead := _LEAD_IN.match(own) or _LATER_LEAD_IN.search(own):
        return RememberRequest(_content(sentence[lead.end() :]), goes_on=True)
    if lead := _LEAD_OUT.search(own) or _TOLD_BEFORE_AFTERWARDS.search(own):
        return RememberRequest(_content(sentence[: lead.start()]))
    return RememberRequest(sentence) if _STANDING.search(own) and not _ONE_OFF.search(own) else None


def _has_content(sentence: str) -> bool:
    request = _request(sentence)
    return bool(request and request.text)


def _content(text: str) -> str:
    text = text.lstrip(" :：,，、。!！").rstrip(" ,，、?")
    return text if CJK.search(text) or len(text.split()) > 1 else ""
