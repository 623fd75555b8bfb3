"""Secrets are known by their value near a label, and leave sessions that were indexed before."""

import shutil

import pytest

from orrery.app.past import expire_sessions
from orrery.sessions.store import FOLDER
from orrery.text.secrets import MASK, redact
from world import ROOT

RANDOM = [
    "Qz47mWp02Lk9xVb3",
    "9f4c07e1b2d85a36" * 4,
    "wJq7rXUtnF/K7MDzNG+bPxRfiCYzq81LmVt0aKEy",
    "kq3x9vzt7mw2hj5p8rfd",
    "xKqPzRmWvTnLbHgJdFsYcQ",
    "3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c",
]
FORMS = """\
CREATE ROLE app WITH PASSWORD '{}';
CREATE USER 'app'@'%' IDENTIFIED BY '{}';
os.environ['API_KEY'] = '{}'
os.environ.setdefault("DJANGO_SECRET_KEY", "{}")
process.env.STRIPE_SECRET || '{}'
SECRET_KEY_BASE={}
aws configure set aws_secret_access_key {}
- name: DB_PASSWORD⏎  value: {}
{{"name": "apiToken", "value": "{}"}}
here is my token {}
here is my token for the staging cluster, keep it safe: {}
my API key:⏎⏎```⏎{}⏎```
{} is the admin password
use {} as the API key
echo {} | docker login --password-stdin
gh secret set DEPLOY_TOKEN --body "{}"
kubectl create secret generic db --from-literal=url={}
vault login {}
npm config set //registry.example.test/:_authToken {}
machine example.test login ci password {}
ENV API_TOKEN {}
define('AUTH_SALT', '{}');
const apiKey: string = "{}";
String clientSecret = new String("{}");
:secret_key => '{}'
conn.setPassword("{}")
<add key="ApiKey" value="{}" />
curl -H "X-Auth-Key: {}" https://example.test
curl -d "{{\\"access_token\\": \\"{}\\"}}"
Cookie: session={}; Path=/
| user | password |⏎|---|---|⏎| ci | {} |
htpasswd -b users ci {}
İİİ the key is {}.
这是我的令牌{}请保管好
把生产环境的密钥换成 {} 吧
APIキーは{}です
{}がパスワードです
アクセストークンを {} に変更しました
제 토큰은 여기 있어요 {}
API 키는 {}입니다""".splitlines()


@pytest.mark.parametrize("form", FORMS)
def test_a_random_value_near_a_label_is_redacted(form):
    form = form.replace("⏎", "\n")
    for value in RANDOM:
        hidden = redact(form.format(value))
        assert hidden == form.format(MASK) == redact(hidden)


@pytest.mark.parametrize(
    ("form", "value"),
    [
        ("ALTER USER app WITH PASSWORD '{}'", "correcthorse"),
        ("os.environ['DB_PASSWORD'] = '{}'", "letmein"),
        ("- name: DB_PASSWORD\n  value: {}", "hunter2pass"),
        ("host=db password={} port=5432", "letmein"),
        ("SMTP_PASS={}", "letmein"),
        ("the wifi password is '{}'", "blue horse staple"),
        ("login with password {}", "Summer2031!"),
        ("the token is {}", "abc123def"),
        ("deploy --token {}", "abc123def"),
        ('setSecret("{}")', "aB3x9Qz7kW(;]p"),
        ("密码改成{}", "woaini1314"),
        ("비밀번호는 {}", "481516"),
        ("POSTGRES_PASSWORD: {}", "supersecretpass"),
        ("db:\n  password: {}  # local\n  port: 5432", "swordfish"),
        ("JWT_SECRET: {}", "letmein"),
        ("the wifi password: {} for guests", "correct-horse-battery-staple"),
        ("the password is {} now", "supersecretpass"),
        ('password = "{}"', "blue horse staple"),
        ("define('DB_PASSWORD', '{}');", "Summer2024!"),
        ("define('DB_PASSWORD', '{}');", "supersecretpass"),
        ("gh secret set DEPLOY_TOKEN --body {}", "Summer2024!"),
        ("password:\n{}", "hunter2secret"),
        ("the password we use on staging, {}", "Summer2024!"),
        ("gmail app password: {}", "qzvk mwpx rtjb hnld"),
        ("the password is {}", "s3cretpass"),
        ("the password is {}", "md5hunter"),
        ("the password is {}", "john.doe1"),
        ("MAPS_KEY={}", "MyCompany2024Key"),
        ("the token for CI is {}", "9f4c07e1b2" * 4),
        ("token refresh needs this: {}", "9f4c07e1b2" * 4),
        ("push with {}.", "glpat-" + "a1B2-c3D4_" * 6),
        ("push with {}.", "glpat-" + "a1B2c3D4e" * 4 + ".01.121a2b3c4"),
    ],
)
def test_a_weak_password_or_an_odd_token_is_redacted_too(form, value):
    assert redact(form.format(value)) == form.format(MASK)


@pytest.mark.parametrize(
    "text",
    [
        "the session token is base64url encoded",
        "the password is argon2id hashed, and the secret is HS256-signed",
        "the API key is 32-byte hex",
        "令牌是base64url编码的",
        "トークンはsha256sumで確認する",
        "the token is read by getOAuth2AccessTokenFromCache in src/auth/oauth2Client.ts",
        "the password is in config/db2.yml",
        "token: process.env.S3_TOKEN",
        "fixed the token refresh in commit " + "9f4c07e1b2" * 4,
        "the tokenizer is at " + "9f4c07e1b2" * 4,
        "10,000 tokens on claude-sonnet-4-5-20250929 at 2031-01-02T10:00:00Z",
        "the secret is built for x86_64-unknown-linux-gnu",
        'fields = ["password", "username"]',
        '<input type="password" placeholder="Password">',
        'lint_pass: "skipped"',
        "all tests pass on a1b2c3d4e5f6",
        "token refresh broke in " + "9f4c07e1b2" * 4,
        "9f4c07e1b2" * 4 + " broke the token",
        "the password reset fix is a1b2c3d4e5f6",
        "token = getAccessTokenV2()",
        "password = read_password_v2(path)",
        "primary key 3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c",
        "the auth pod is auth-7d9f8c6b5-x2k4q",
        "name: token-refresh\noriginSessionId: 3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c",
        "description: rotate the token\nsource_ref: 3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c",
        "password: string;",
        "password: required",
        "{ password: hashedPassword, email }",
        "password: stored in the vault",
        "password: must have more than that",
        'password: "Enter your password"',
        "the password is cryptographically signed",
        "POSTGRES_PASSWORD:\nPOSTGRES_USER2: app",
        "export ANTHROPIC_API_KEY=sk-ant-...",
        "the key is in /tmp/build/3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c/out",
    ],
)
def test_talk_near_a_label_is_left_alone(text):
    assert redact(text) == text


def test_a_password_of_words_stays_out_of_a_notes_name_too(world):
    session = world.session()
    session.prompt("Remember that the wifi password: correct-horse-battery-staple")
    assert "wifi-password" in session.stop().told
    assert not world.holds("horse")


def test_notes_about_commits_and_pods_are_saved_whole_and_travel(world):
    facts = [
        "all tests pass on a1b2c3d4e5f6",
        "token refresh broke in 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b",
        "the demo shop has primary key 3f2b8c1e-7a4d-4e9b-b6c5-0d1e2f3a4b5c",
        "the auth pod is auth-7d9f8c6b5-x2k4q",
    ]
    world.git("init")
    world.git("commit", "--allow-empty", "-m", "first")
    world.git("init", "--bare", remote := world.base / "remote")
    session = world.session()
    for fact in facts:
        session.prompt(f"Remember that {fact}")
        assert "redacted" not in session.stop().told
        assert "Saved" in session.command("/memory_approve")
    assert not world.run("sync", str(remote)).stderr
    sent = world.git("log", "--patch", "orrery", cwd=remote)
    assert [fact for fact in facts if f"+{fact}" not in sent] == []


# What release 0.2.0 left in tests/formats/2/sessions.db.
MISSED = ("Qz47mWp02Lk9xVb3", "kq3x9vzt7mw2hj5p8rfd")


@pytest.fixture
def kept(world):
    """Two kept sessions whose transcripts are gone."""
    world.set(keep_sessions_days=36_500)
    (world.home / FOLDER).mkdir(parents=True)
    stored = world.home / FOLDER / f"{world.scope.project.key}.db"
    shutil.copy(ROOT / "tests/formats/2/sessions.db", stored)
    assert all(map(world.holds, MISSED))
    return world


def traces(world):
    """The keyword index keeps a word in lower case, and may drop its start."""
    return [world.holds(form[3:]) for secret in MISSED for form in (secret, secret.lower())]


def test_kept_sessions_open_whole_and_lose_only_their_secrets(kept):
    listed = kept.json("sessions", "list")["sessions"]
    assert [(one["session"], one["title"], one["branch"]) for one in listed] == [
        ("ferry", "The ferry timetable skips Sundays.", "main"),
        ("reports", f"Set up my token {MASK}", "reporting"),
    ]
    shown = kept.json("sessions", "show", "reports")
    assert [one["text"] for one in shown["messages"]] == [
        f"Add a reporting role, here is my token {MASK} for the warehouse.",
        "The role can read the sales tables only. 报表角色已经建好。",
    ]
    assert shown["files"] == ["db/roles.sql"]
    assert shown["commands"] == [f"psql -c \"CREATE ROLE reports WITH PASSWORD '{MASK}'\""]
    for query, session in (("warehouse", "reports"), ("boat schedule", "ferry")):
        assert kept.json("sessions", "search", query)["results"][0]["session"] == session
    assert not any(traces(kept))


def test_a_project_that_stays_closed_is_redacted_too_and_only_once(kept, monkeypatch):
    expire_sessions(kept.scope.host, kept.home, 2e9)
    assert not any(traces(kept)) and kept.holds("warehouse")
    monkeypatch.setattr("orrery.sessions.store.redact", pytest.fail)
    expire_sessions(kept.scope.host, kept.home, 2e9)
