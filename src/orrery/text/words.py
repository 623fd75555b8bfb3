"""Short lists of words, in English, Chinese, Japanese and Korean, by which recall reads a text.

They choose what is searched for and what gets a warning. None of them changes a note.
"""

import re

from orrery.core.patterns import lazy_pattern

# All that a prompt such as "ok, go on" is made of.
ACKNOWLEDGEMENT = lazy_pattern(
    r"(?:\b(?:ok(?:ay)?|k|y(?:es|eah|ep|up)?|no(?:pe)?|sure|thanks?|thx|ty|you|a lot|so much|great"
    r"|good|nice|cool|perfect|fine|lgtm|looks|sounds|go|on|ahead|continue|proceed|carry|keep|going"
    r"|please|do|it|that|works?|worked|done|right|alright|got|makes sense|awesome|hi|hello|hey)\b"
    r"|好的?|[谢謝]{2}你?|多[谢謝]|继续|繼續|可以|行|嗯|[对對]|是的|收到|明白|了解|辛苦|没问题|沒問題"
    r"|不[错錯]|[吧了啦请請]|はい|うん|ありがとう(?:ございま(?:す|した))?|続けて|進めて|ください"
    r"|お願い(?:します)?|いいね|どうも|それで|です|네|응|예|좋아요?|좋습니다|고마워요?|감사(?:합니다|해요)?"
    r"|계속(?:해)?|진행(?:해)?|줘|주세요|알겠(?:어요?|습니다)|\W)*+",
    re.IGNORECASE,
)
# A short prompt with one of these leans on the prompt before it.
FOLLOW_UP = lazy_pattern(
    r"\b(?:same|likewise|too|as well|instead|again|(?:what|how) about)\b|^(?:and|also|now|then)\b"
    r"|\b(?:it|that|those|these|them|there)\b"
    r"|同[样樣]|一[样樣]|也|呢|那|再|同じ|同様|も|じゃあ|それ|の方|똑같|마찬가지|같은|그럼|그거|그것|도(?:\s|$)",
    re.IGNORECASE,
)
# The lines of a paste or an error that are worth searching for.
TROUBLE = lazy_pattern(
    r"error|fail|fatal|exception|panic|denied|refused|cannot|can't|could not|unable|not found"
    r"|no such|invalid|timed? ?out|missing|ERR[_!]|错误|錯誤|失败|失敗|エラー|오류|실패",
    re.IGNORECASE,
)
# Words that only make a question or a request of a prompt, as "how" and "please" do.
ASKING = lazy_pattern(
    "怎[么麼样樣](?:办|辦)?|如何|[为為]什[么麼]|什[么麼]|[请請][问問]|[帮幫]我|一下"
    "|どうやって|どうやる|どうする|ください|教えて|어떻게|어떡해|뭐야|뭐예요|알려 ?줘"
)
# A sentence that gives an example, or itself says that the thing is gone, is not out of date.
EXCUSED = lazy_pattern(
    r"(?i)\be\.g\.|for (?:example|instance)|such as|\bexample:|\b(?:was|were|been|is) "
    r"(?:removed|deleted|renamed|moved|replaced)|no longer|formerly|used to be"
    r"|\b(?:we|i) (?:have )?(?:removed|deleted|renamed|moved|replaced)"
    r"|例如|比如|例えば|예를 들|已删除|已刪除|削除済|삭제됨"
)
# All that a last prompt such as "thanks, bye" is made of.
PARTING = lazy_pattern(
    r"(?i)(?:\b(?:thanks?|thx|ty|you|great|ok|okay|cool|nice|perfect|bye|cheers|a lot|that's all"
    r"|for (?:now|today))\b|[谢謝]{2}|好的|辛苦了?"
    r"|ありがとう\w*|お疲れ\w*|고마\w*|감사\w*|수고\w*|\W)++"
)

# Questions about earlier work. Only what searches sessions compiles these, ignoring case.

# What may follow "where were we", so that "where was I wrong?" and the like are left alone.
_THEN = r"(?=\s*(?:$|[?.,!;:]|(?:with|on|in|at|yesterday|last|before|again|and|then)\b))"
RESUMING = (
    r"\b(?:where (?:were|was) (?:we|i)|what (?:were|was) (?:we|i) (?:doing|working on|up to)"
    r"|where (?:did |had )?(?:we|i)(?:'d)? (?:(?:leave|left) (?:off|things|it)|stop(?:ped)?|get to)"
    rf"|what have (?:we|i) been (?:doing|working on)|catch me up){_THEN}"
    r"|\b(?:recap|summari[sz]e|continue|resume|what(?:'s| is| was) left (?:over )?from)"
    r" (?:from |of )?(?:the |our |my )?(?:last|previous) (?:session|conversation|chat|time)"
    rf"(?:{_THEN}|(?= (?:please|for me|first|so)\b))"
    # An upload or a build also gets somewhere, and a download is resumed.
    r"|(?:做|(?<![^\W们們次才天都在前])[进進]行|聊|说|說|讲|講|干|弄|搞)"
    r"到哪[儿里裡]?(?=一?步?[了啦呢？?]|$)"
    r"|(?:接[着著]|[继繼][续續])(?:上次|昨天|之前)(?:的(?:工作|任[务務]))?"
    r"|どこまで(?:やっ|進ん|話し|いっ|行っ|でし|だっ)[ただ]?(?![てで])"
    r"|(?:前回|昨日|この前)の続き|(?<![をが])続きから"
    r"|어디까지 ?(?:했|하고 있었|하다|진행(?![됐되돼])|얘기|왔|였)\w*"
    r"|하던 (?:거|것|일|작업) ?(?:계속|이어|마저)\w*"
    r"|^이어서 (?:하자|해 ?줘|진행\w*)"
)
_EARLIER = (
    r"\b(?:last|previous|earlier|prior|past|other) (?:time|session|conversation|chat)s?\b"
    r"(?! (?:cookie|token|id|key|state|data|store|storage|timeout|object|variable|zone)s?\b)"
    r"|\bthe other day\b|\ba while (?:ago|back)\b|\bremind me\b(?! to\b)"
    r"|\b(?:do|don't) you (?:remember|recall)\b|\bremember (?=when|how|what|why)"
    r"|(?<![以加线線])上一?次|上回|(?<![你在])之前(?=.{0,30}(?:[过過的了]|怎|什|哪))|以前"
    r"|[还還][记記]得|那天|[当當][时時]|前[几幾]天"
    r"|前回|この前|この間|先日|(?<![る名])前に(?=.{0,30}[ただ])|覚えて(?:る|い?ます)"
    r"|(?:지난|저번) ?(?:번|세션|대화)에?|저번에?|예전에|이전에|기억 ?(?:나|하니)"
    r"|(?<!기 )전에(?=.{0,30}[했였었았던])"
)
OUR_PAST = (
    r"\b(?:did|didn't|had|hadn't) we\b|\b(?:what|how|why|when|which \w+) did (?:i|you)\b"
    r"|\b(?:why|when) was\b|\b(?:have|haven't) (?:we|i) (?:ever|already|not|tried|seen)\b"
    r"|\b(?:we(?:'ve| have| had)?|i) (?:already )?(?:decided|discussed|agreed|talked|settled|chose)"
    r"\b(?=[^.\n]*(?:\?|earlier|before|\b(?:what|how|why)\b))"
    r"|\b(?:as|what|like) we (?:decided|discussed|agreed|talked|settled|chose|said)\b"
    r"|\bwhat (?:was|were) (?:our|the) (?:decision|conclusion|reason|fix|outcome)"
    r"|\b(?:(?<!\bbe )(?<!\bit )earlier(?! than)|previously|before,)(?=[^.\n]*\?)"
    r"|(?:我们|我們|咱们).{0,20}(?:[讨討][论論]|[决決]定|[说說聊]|商量)[过過了的]|[来來][着著][？?]"
    r"|[ただ]っけ|でしたっけ|(?:決め|話し)(?:まし)?た[^。]{0,20}[？?]"
    r"|[했였었았]더라|[했였었았](?:었)?(?:지|죠|나요?)\s*[?？]|하기로 [한했]"
    rf"|{_EARLIER}"
)
# A date is about earlier work only beside one of these: not in "the invoices from last week".
OURS = r"\b(?:we|our|you|i|what|how|why)\b|[了过過ただ했던한]|[?？]"
# They name no subject of their own, so a session is not doubted for lacking them.
EVERYDAY_WORDS = frozenset(
    """add added before call called cause change changed drop dropped fix fixed find found handle
    handled implement implemented issue keep move moved outcome problem put reason remove removed
    result set solve solved switch switched try tried""".split()  # noqa: SIM905
)
DECIDING = r"\b(?:decid|decision|agree|settle|conclu)\w*|[决決]定|決め|[结結][论論]|결정|정했|정한"
DECISION_WORDS = (
    *("decided", "decision", "agreed", "settled on", "go with", "chose"),
    *("决定", "決定", "決め", "결정", "기로"),
)
# Words that ask about the past without naming a subject.
FRAME = (
    rf"{_EARLIER}|{DECIDING}|\b(?:discuss|talk|happen)\w*"
    r"|\b(?:work(?:ed|ing)? on|end(?:ed)? up|pick(?:ed)?(?: up)?|cho(?:o?se|sen)|go(?:ne)? with"
    r"|went with|sa(?:y|id)|t(?:ell|old)|continue|resume|let'?s|ok(?:ay)?|hi|hey|please|anything"
    r"|things?|made|make|done|get|got|already|ever|earlier|previously|didn't|haven't|exactly"
    r"|us(?:e|ed|ing))\b"
    r"|我[们們]?|咱们|[讨討][论論]|什[么麼]|怎[么麼]|哪些|[来來][着著]|[做干聊说說]了|[继繼][续續]"
    r"|解[决決]|[处處]理|[用是]|お願い|何|話し|作業|우리[가는]?|뭐|뭘|무엇을|어떻게|\w{0,2}[했였](?:었)?(?:지|죠|더라|나요?|어요?)"
)
# For dates. A unit goes by its first character.
DAYS_IN = {"d": 1, "天": 1, "日": 1, "일": 1, "w": 7, "周": 7, "週": 7, "星": 7, "주": 7}
NUMBERS = {
    **dict.fromkeys(("a", "an", "one", "一"), 1),
    **dict.fromkeys(("two", "二", "两", "兩", "a couple of"), 2),
    **dict.fromkeys(("three", "三", "a few", "几", "幾", "数"), 3),
    "four": 4,
    "四": 4,
    "five": 5,
    "五": 5,
    "six": 6,
    "六": 6,
    "seven": 7,
    "七": 7,
    "ten": 10,
}
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
