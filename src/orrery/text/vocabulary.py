"""The words by which notes give directions and speak of actions, in four languages."""

import re

from orrery.text.negation import PROHIBITION
from orrery.text.scripts import any_word

DIRECTIVE = any_word(
    PROHIBITION.pattern,
    r"\b(?:always|must|should|prefer|requires?|required|make sure|ensure|remember to|ask (?:me|the"
    r" user|first|before)|only (?:use|run|after|when|if|with)|(?:keep|stay|kept) (?:\w+ ){0,3}in"
    r" sync)\b|^(?:before|after|when(?:ever)?) \w+ing\b|^(?:use|run|write|keep|ask)\b",
    r"\bbefore (?:you|every|each|any|\w+ing)\b",
    "必[须須]|一律|[务務]必|一定要|[应應][该該]|[记記]得|只能|需要先|要先|前先|之前",
    "必ず|常に|べき|必須|すること|ください|前に|使う(?:[。\\s]|$)",
    "반드시|항상|해야|할 것|하세요|전에",
)

_PULL_REQUEST = r"\b(?:(?-i:[PM]Rs?)|pull[ -]requests?|merge requests?)\b(?! ?#?\d)"
_OPEN_REQUEST = ("gh pr create", "gh pr edit", "glab mr create")
# What a rule may speak of, and the commands that do it. Earlier entries hide their words from
# later ones, so that "force push" is not also "push".
ACTS: list[tuple[re.Pattern[str], tuple[str, ...]]] = [
    (any_word(r"\bamend(?:s|ing)?(?: (?:\w+ )?commits?)?\b"), ("git commit --amend",)),
    (
        any_word(r"\bforce[ -]?push\w*|[强強]制?推送?|強制プッシュ|강제 ?푸시"),
        ("git push --force",),
    ),
    (
        any_word(
            r"\bpush(?:es|ing)?\b(?! (?:back|notif))|推送(?!通知)|プッシュ(?!通知)|푸시(?! ?알림)"
        ),
        ("git push",),
    ),
    (
        any_word(
            r"\bcommit(?:s|ting)?\b(?! [0-9a-f]{7}| (?:\w+ )?transaction)",
            "co-authored|提交(?!表[单單]|[订訂][单單]|事[务務]|按)|コミット|커밋",
        ),
        ("git commit",),
    ),
    (any_word(_PULL_REQUEST, "拉取[请請]求|合[并併][请請]求|プルリク|풀 ?리퀘"), _OPEN_REQUEST),
    (
        any_word(r"\b(?:merg(?:e|es|ing)|squash)\b(?! conflict)|合[并併]|マージ|머지|병합"),
        ("gh pr merge", "git merge", "glab mr merge"),
    ),
    (
        any_word(
            r"\b(?:fil(?:e|ing)|creat\w+|open(?:ing)?|clos\w+|writ\w+) (?:[\w/]+ ){0,2}issues?\b",
            r"\b(?:github|gitlab) issues?\b|\bissues? (?:bod|title|label|comment|and PR)",
            r"(?:[开開建关關]\S?) ?issue|issue ?[を을를]|イシュー|이슈",
        ),
        ("gh issue create", "gh issue edit", "gh issue close", "gh issue comment", "glab issue"),
    ),
    (
        any_word(r"\bbranch(?:es|ing)?\b|分支|ブランチ|브랜치"),
        ("git checkout -b", "git switch -c", "git worktree add"),
    ),
    (any_word(r"\bworktrees?\b|ワークツリー"), ("git worktree add",)),
    (
        any_word(r"\brebas(?:e|es|ing)\b|[变變]基|リベース|리베이스"),
        ("git rebase", "git pull --rebase"),
    ),
    (any_word(r"\bstash(?:es|ing)?\b|スタッシュ"), ("git stash",)),
    (
        any_word(
            r"\b(?:releas(?:e|es|ing)|publish(?:es|ing)?|tagging)\b(?!-)",
            r"[发發][布佈版]|リリース|릴리[스즈]",
        ),
        (
            *("gh release create", "git tag", "npm publish", "npm version", "pnpm publish"),
            *("yarn publish", "cargo publish", "uv publish", "twine upload", "gem push"),
        ),
    ),
    (
        any_word(r"\bdeploy(?:s|ing)?\b|部署|上[线線]|デプロイ|배포"),
        (
            *("kubectl apply", "helm upgrade", "terraform apply", "pulumi up", "vercel"),
            *(
                f"{tool} deploy"
                for tool in ("fly", "wrangler", "netlify", "firebase", "cdk", "sam")
            ),
            *(f"{tool} deploy" for tool in ("make", "just", "npm run", "pnpm", "pnpm run", "yarn")),
            *("deploy.sh", "gcloud run deploy"),
        ),
    ),
    (
        any_word(
            r"\b(?:run\w*|appl\w+|creat\w+|generat\w+) (?:\w+ ){0,2}migrations?\b",
            "[迁遷]移(?:脚本|腳本)|(?:跑|[执執]行)\\S{0,3}[迁遷]移|マイグレーション|마이그레이션",
        ),
        (
            *("prisma migrate", "prisma db push", "alembic", "manage.py migrate", "drizzle-kit"),
            *("manage.py makemigrations", "rails db:migrate", "flyway migrate", "make migrate"),
        ),
    ),
    (
        any_word(
            r"\b(?:add\w*|install\w*|new) (?:\w+ ){0,2}(?:dependenc(?:y|ies)|packages?|deps)\b",
            "(?:安[装裝]|添加|新增)\\S{0,3}依[赖賴]|依存\\S{0,6}(?:追加|インストール)|의존성",
        ),
        (
            *("npm install", "npm i", "pnpm add", "yarn add", "bun add", "pip install", "uv add"),
            *("poetry add", "cargo add", "go get", "bundle add"),
        ),
    ),
    (
        any_word(
            r"\b(?:run|runs|running|rerun\w*) (?:[\w-]+ ){0,3}(?:tests?|suite)\b",
            "(?:跑|[运運执執]行)\\S{0,3}[测測][试試]",
            "テスト\\S{0,3}(?:実行|走らせ)|테스트\\S? ?(?:실행|돌리)",
        ),
        (
            *("pytest", "jest", "vitest", "rspec", "npm run test", "playwright test"),
            *(f"{tool} test" for tool in ("npm", "pnpm", "yarn", "bun", "cargo", "go", "dotnet")),
            *(f"{tool} test" for tool in ("make", "just", "mvn", "gradlew", "mix")),
        ),
    ),
]

# Programs with subcommands. In prose, one is a command only when such a word follows it.
TOOLS = frozenset(
    """git gh glab docker podman docker-compose kubectl helm terraform tofu pulumi aws gcloud az
    npm pnpm yarn bun deno pip uv poetry conda cargo dotnet mvn gradle gradlew bundle rails rake
    composer flutter swift mix brew apt apt-get systemctl prisma alembic fly vercel wrangler
    supabase firebase heroku make just go""".split()  # noqa: SIM905
)
EVERYDAY_WORDS = ("make", "just", "go", "fly", "bundle", "mix", "swift", "rails")
SUBCOMMANDS = frozenset(
    """add amend api apply branch build bump check checkout cherry-pick ci clean clippy clone close
    comment commit compose config create db delete deploy destroy dev down drop edit exec fetch fmt
    format generate get init install issue kill lint login merge migrate plan pr prune publish pull
    push rebase release remove reset restart restore revert rm rmi rollout run scale start stash
    stop submodule subtree switch sync system tag test tidy uninstall up update upgrade vet volume
    worktree""".split()  # noqa: SIM905
)
# Programs that are commands by their name alone.
PROGRAMS = frozenset(
    """pytest jest vitest ruff mypy pyright eslint prettier tsc psql mysql redis-cli sudo rsync ssh
    scp pkill killall chmod chown rm curl wget sed npm pnpm yarn pip ansible-playbook xcodebuild
    shellcheck kubectl helm terraform aws gcloud""".split()  # noqa: SIM905
)
QUOTED_PROGRAMS = ("grep", "rg", "find", "cat", "python", "node")  # in prose these are just words
# These only look. A rule quotes them as the way to check something, not as what it is about.
HARMLESS = any_word(
    r"(?:git (?:status|log|diff|show|blame|grep|rev-parse|ls-\w+|remote)|gh \w+ (?:view|list|checks"
    r"|diff|status|watch)|ls|cat|cd|echo|grep|rg|find|head|tail|wc|jq|which|test|set|export)\b"
)
