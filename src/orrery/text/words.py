"""Short lists of words, in English, Chinese, Japanese and Korean, by which recall reads a text.

They choose what is searched for and what gets a warning. None of them changes a note.
"""

import re

# All that a prompt such as "ok, go on" is made of.
ACKNOWLEDGEMENT = re.compile(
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
FOLLOW_UP = re.compile(
    r"\b(?:same|likewise|too|as well|instead|again|(?:what|how) about)\b|^(?:and|also|now|then)\b"
    r"|\b(?:it|that|those|these|them|there)\b"
    r"|同[样樣]|一[样樣]|也|呢|那|再|同じ|同様|も|じゃあ|それ|の方|똑같|마찬가지|같은|그럼|그거|그것|도(?:\s|$)",
    re.IGNORECASE,
)
# The lines of a paste or an error that are worth searching for.
TROUBLE = re.compile(
    r"error|fail|fatal|exception|panic|denied|refused|cannot|can't|could not|unable|not found"
    r"|no such|invalid|timed? ?out|missing|ERR[_!]|错误|錯誤|失败|失敗|エラー|오류|실패",
    re.IGNORECASE,
)
# Words that only make a question or a request of a prompt, as "how" and "please" do.
ASKING = re.compile(
    "怎[么麼样樣](?:办|辦)?|如何|[为為]什[么麼]|什[么麼]|[请請][问問]|[帮幫]我|一下"
    "|どうやって|どうやる|どうする|ください|教えて|어떻게|어떡해|뭐야|뭐예요|알려 ?줘"
)
# A sentence that gives an example, or itself says that the thing is gone, is not out of date.
EXCUSED = re.compile(
    r"(?i)\be\.g\.|for (?:example|instance)|such as|\bexample:|\b(?:was|were|been|is) "
    r"(?:removed|deleted|renamed|moved|replaced)|no longer|formerly|used to be"
    r"|\b(?:we|i) (?:have )?(?:removed|deleted|renamed|moved|replaced)"
    r"|例如|比如|例えば|예를 들|已删除|已刪除|削除済|삭제됨"
)
