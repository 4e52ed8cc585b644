"""Which texts count as credentials. The keys are put together here, so that no scanner takes them for real."""

import json
import time

import pytest

from tools_app.loop.credentials import credentials_in
from tools_app.loop.masking import NO_MASK, Mask
from tools_app.loop.values import MASK

RANDOM = "Qx7mT2vLp9Rk4Zs8Wd3Yh6Nb1Fc5Gj0UaEeIiOoK"
HEX = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b"
UUID = "123e4567-e89b-12d3-a456-426614174000"
PREFIXES = (
    "sk-",
    "sk-proj-",
    "sk-ant-api03-",
    "sk_live_",
    "AIza",
    "ghp_",
    "github_pat_",
    "glpat-",
    "xoxb-1-",
    "hf_",
)


def as_stored(text):
    """A text as a tool gives it, inside its JSON result, and inside a step that holds that."""
    return [text, json.dumps({"out": f"first\n{text}"}), json.dumps([json.dumps({"out": f"{text}\nlast"})])]


@pytest.mark.parametrize(
    ("text", "credential"),
    [
        *(("Incorrect key provided: %s.", prefix + RANDOM) for prefix in PREFIXES),
        ("%s", "AKIA" + "IOSFODNN7EXAMPLE"),
        ("next=%%2Fa%%3Fk%%3D%s", f"sk-{RANDOM}"),
        ("%s", f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}"),
        ("https://api.telegram.org/bot123456789:%s/getMe", f"AA{RANDOM}"),
        ("https://hooks.slack.com/services/T0/B0/%s", RANDOM),
        ("https://mainnet.infura.io/v3/%s", HEX),
        ("-----BEGIN RSA PRIVATE" + " KEY-----\n     2→%s\n-----END", RANDOM),
        ("DB=postgres://app:%s@db.example/app", "Zx81kqLm2"),
        ("redis://:%s@cache:6379", "sword@fish"),
        ("DB_PASSWORD=%s", "swordfish"),
        ("export SMTP_PASS='%s'", "correct horse"),
        ("SECRET_KEY=%s", "django-insecure-a(b#9&x$2"),
        ("AZURE_OPENAI_KEY=%s # ours", HEX),
        ("  POSTGRES_PASSWORD: %s", "my_own_words"),
        ("password: %s", "swordfish"),
        ("aws_secret_access_key = %s", f"{RANDOM[:20]}/{RANDOM[20:]}"),
        ('{"db": {"password": "%s"}}', "pässword1"),
        ('{"apiKey": "%s"}', UUID),
        ('{"token": "%s"}', RANDOM),
        ('os.environ["DEPLOY_TOKEN"] = "%s"', HEX),
        ("Server=db;User Id=sa;Password=%s;Encrypt=true", "Hunter2!x"),
        ("<password>%s</password>", "Hunter2x"),
        ("mysql --password %s orders", "Hunter2x"),
        ("401 for url https://api.example/v1?api_key=%s&q=a", HEX),
        ("Invalid API key: %s.", HEX),
        ("curl -H 'Authorization: Basic %s'", "dXNlcjpwYXNzd2Q="),
        ("headers={'x': 'Bearer %s'}", HEX),
        ("Set-Cookie: sid=%s; Path=/", RANDOM),
        ("SMTP_PASSWORD=%s", "abcd efgh ijkl mnop"),
        ('DB_PASSWORD = os.getenv("DB_PASSWORD", "%s")', "tallCrane7714"),
        ('SECRET_KEY = env("SECRET_KEY", default="%s")', "tallCrane7714"),
        ("define('DB_PASSWORD', '%s');", "tallCrane7714"),
        ('PASSWORD: str = "%s"', "swordfish"),
        ("- name: API_TOKEN\n  value: %s", "crane77120abc"),
        ('{"name": "DB_PASSWORD", "value": "%s"}', "swordfish"),
        ('<add key="StripeSecret" value="%s" />', "tallCrane7714"),
        ("password: >-\n  %s", "crane7714"),
        ("${POSTGRES_PASSWORD:-%s}", "crane7714"),
        ("ENV API_TOKEN %s", "tallCrane7714"),
        ("CREATE USER app WITH PASSWORD '%s';", "tallCrane7714"),
        ("CREATE USER app IDENTIFIED BY '%s';", "swordfish"),
        ("machine api.example login bob password %s", "tallCrane7714"),
        ("| `DB_PASSWORD` | `%s` |", "tallCrane7714"),
        ("My password is %s.", "Wombat!2291"),
        ("pass: %s", "tallCrane7714"),
        ("BASIC_AUTH=%s", "ops:Gecko4417pw"),
        ("HASH_SALT=%s", "tallCrane7714"),
        ('{"auth": "%s"}', "Ym9iOnRhbGxDcmFuZTc3MTQ="),
        ("SENTRY_DSN=https://%s@o1.ingest.sentry.io/2", HEX),
        ("curl -s -u bob:%s https://api.example", "swordfish"),
        ("mysql -u bob -p%s orders", "swordfish"),
    ],
)
def test_a_credential_is_found_and_nothing_around_it(text, credential):
    assert [credentials_in(each) for each in as_stored(text % credential)] == [[credential]] * 3
    assert credential not in Mask().text(text % credential)


@pytest.mark.parametrize(
    "text",
    [
        f"commit {HEX}, sha256:{HEX}, id {UUID}, toolu_01{RANDOM}, {RANDOM}",
        f'{{"key": "{RANDOM}", "idempotency_key": "{UUID}", "nextPageToken": "{RANDOM}", "token": "0x{HEX}"}}',
        f"CACHE_KEY={HEX}\nSTRIPE_PUBLISHABLE_KEY=pk_live_{RANDOM}\nMAX_TOKENS=100000\nPWD=/home/ann/app",
        f"task-{RANDOM} and sk-learn-is-a-library-for-python",
        "API_KEY=your-key-here\nTOKEN=${GITHUB_TOKEN}\nDB_PASSWORD=\nAPP_SECRET=<secret>\nPASSWORD=********",
        "postgres://postgres:postgres@localhost, mysql://app:${PASSWORD}@db, http://localhost:8000?to=a@b.example",
        'password = request.POST["password"]\nlogin(password=new_password)\napi_key=OPENAI_API_KEY_2',
        "password: string\nReset your password: follow the link",
        '{"password": {"type": "string"}, "prompt": "Your password:", "error": {"password": "is too short"}}',
        'required = ["DB_PASSWORD", "S3_BUCKET", "API_KEY", "oauth2"]\n| Password | Changed in 2024 |',
        "The password is sha256-hashed, in password VARCHAR(255). Pass Q42024x on. The token expires2024.",
        'docker run -u nobody:nogroup mysql --port=330600\n{"auth": "oauth2", "pass": "secondround"}',
        "auth = _BedrockSigV4Auth(config=aws_config, region=region)",
        "Authorization: required. Use Bearer authentication.",
        f'API_KEY={MASK} {{"Authorization": "[secret]"}}',
    ],
)
def test_hashes_ids_code_and_stand_ins_are_left_alone(text):
    assert [credentials_in(each) for each in as_stored(text)] == [[]] * 3


@pytest.mark.parametrize(
    "piece",
    [
        "sk-",
        "eyJ",
        "key=",
        "password=a(",
        "://a:",
        "\\",
        "PRIVATE KEY-----",
        "cookie:",
        "curl ",
        "mysql ",
        "pass 1",
    ],
)
def test_a_long_text_of_near_misses_is_searched_quickly(piece):
    started = time.process_time()

    credentials_in(piece * (200_000 // len(piece)))

    assert time.process_time() - started < 1


def test_an_owner_who_reveals_sees_a_credential_in_any_text():
    assert NO_MASK.text(f"sk-{RANDOM}") == f"sk-{RANDOM}"
