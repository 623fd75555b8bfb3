import pytest

from orrery.capture.requests import find_requests

RULE = "Never push to main."


@pytest.mark.parametrize(
    ("prompt", "fact"),
    [
        ("Remember that staging uses port 5433.", "staging uses port 5433."),
        ("Please remember to run the linter. Now fix it.", "remember to run the linter."),
        ("Fix it, and remember that region is optional.", "region is optional."),
        ("Can you remember that we deploy on Tuesdays?", "we deploy on Tuesdays"),
        ("We deploy on Tuesdays. Remember that.", "We deploy on Tuesdays."),
        ("Remember this:\nWe deploy on Tuesdays.", "We deploy on Tuesdays."),
        ("Looks good. From now on use pnpm. Now fix the header.", "From now on use pnpm."),
        ("No, never run `git push --force` here.", "never run `git push --force` here."),
        ("Remember that Dr. Lee owns billing. Now fix the header.", "Dr. Lee owns billing."),
        ("Remember that we use Redis. It is flushed. Why?", "we use Redis. It is flushed."),
        ("Remember this:\n- API on 8081\n- run it as root", "- API on 8081\n- run it as root"),
        ("Remember these:\n1. API on 81\n2. Never use 82", "1. API on 81\n2. Never use 82"),
        (
            "记住：发布分两步。先改版本号，再打标签。帮我改一下。",
            "发布分两步。先改版本号，再打标签。",
        ),
        ("不要再用 npm 了，永远用 pnpm", "不要再用 npm 了，永远用 pnpm"),
        ("记住：测试库的端口是 5433。", "测试库的端口是 5433。"),
        ("請記住，部署前要先備份。", "部署前要先備份。"),
        ("以後都用繁體中文回答。", "以後都用繁體中文回答。"),
        ("覚えておいて：本番は東京リージョンです。", "本番は東京リージョンです。"),
        ("今後は必ずテストを書いてください。", "今後は必ずテストを書いてください。"),
        ("기억해 줘: 배포는 목요일에만 한다.", "배포는 목요일에만 한다."),
        ("앞으로 커밋 메시지는 영어로 써줘.", "앞으로 커밋 메시지는 영어로 써줘."),
    ],
)
def test_a_request_gives_the_text_to_save(prompt: str, fact: str) -> None:
    assert find_requests(prompt) == [fact]


@pytest.mark.parametrize(
    "prompt",
    [
        "",
        "Remember this.",
        "Never mind, I found it.",
        "Do you remember that bug?",
        "Always fails on CI.",
        "Never seen this before.",
        "The job never finishes.",
        "Remember to close the file this time.",
        "Did you remember to close the file?",
        "Always print the query for now.",
        "记住密码的功能坏了。",
        "以后再说吧。",
        "絶対パスを相対パスに変えて。",
        "非常に遅いクエリを直して。",
        "이 테스트는 항상 실패해.",
        "절대 경로를 상대 경로로 바꿔줘.",
    ],
)
def test_other_uses_of_the_words_are_not_requests(prompt: str) -> None:
    assert find_requests(prompt) == []


@pytest.mark.parametrize(
    "template",
    [
        "```\n{}\n```",
        "```\n{}",
        "> {}",
        'Change the banner to "Careful. {} Thanks."',
        "2026-03-01 12:00:00 rejected. {}",
        "The README says:\n\nWelcome.\n{}",
        "Translate this: Be careful. {}",
        "<orrery-recall>\n{}\n</orrery-recall>",
        "<orrery-recall>\n{}",
    ],
)
def test_only_the_users_own_words_count(template: str) -> None:
    assert find_requests(template.format(RULE)) == []


@pytest.mark.parametrize(
    "pasted", ["```\nx = 1\n```", "<orrery-recall>\nAlways use npm.\n</orrery-recall>"]
)
def test_a_request_after_pasted_text_is_found(pasted: str) -> None:
    assert find_requests(f"{pasted}\n{RULE}") == [RULE]


def test_requests_are_few_short_and_distinct() -> None:
    rules = [f"Never touch table {n}." for n in range(5)]
    assert find_requests(" ".join([rules[0], *rules])) == rules[:3]
    assert find_requests("Remember that " + "very " * 200 + "long.") == []


@pytest.mark.parametrize(
    "unit", ["never ", "\n", "` ", "<a-b>", "「", "必ず" * 900 + "\n", "a. " * 600 + "\n"], ids=len
)
def test_a_request_after_five_megabytes_is_found(unit: str) -> None:
    prompt = unit * (5_000_000 // len(unit.encode())) + f"\n\n{RULE}"
    assert RULE in find_requests(prompt)
