import string
import types

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bulldogger.values.redact import Redactor
from bulldogger.values.render import Renderer

RANDOM = "q7Xk2Lw9Zr4Tb8Nc3Vh6"


def entry(name, value):
    return Renderer(Redactor(), 200).entry(name, value)


@pytest.mark.parametrize(
    "name",
    [
        *("password", "DB_PASSWD", "PGPASSWORD", "clientSecret", "credentials", "apiKey"),
        *("X-API-KEY", "private_key", "Authorization", "cookies", "refresh_token", "csrftoken"),
        *("token", "auth", "session", "_token", "db_pass"),
    ],
)
def test_names_that_hide_text(name):
    assert entry(name, "plain") == {"redacted": True, "reason": "name"}


@pytest.mark.parametrize(
    "name, value",
    [
        *(
            (name, "plain")
            for name in ("key", "author", "tokens", "bypass", "secretary", "cookiecutter")
        ),
        *((name, "plain") for name in ("token_type", "session_name", "primary_key", "first_pass")),
        ("key", "user:2020-01-02:profile"),
        ("key", "CustomerOrderHistory"),
        ("token", 7),
        ("session", [1]),
        ("max_tokens", 100),
        ("password", None),
        ("next_token", (None, None)),
        ("has_password", True),
        ("cookies", {}),
    ],
)
def test_names_that_do_not(name, value):
    assert entry(name, value) == {"value": repr(value)}


def test_a_bare_key_that_looks_random():
    assert entry("key", RANDOM)["redacted"] and entry("stripe_key", RANDOM)["redacted"]
    assert "redacted" not in entry("cache_key", RANDOM)
    assert entry("key", "9f86d081884c7d659a2feaa0c55ad015")["redacted"]


@pytest.mark.parametrize(
    "template",
    [
        "redis://:{}@cache:6379/0",
        "amqp://ann:{}@host",
        "https://{}@example.invalid/repo.git",
        "/v1?page=2&api_key={}&x=1",
        "Server=db;Uid=ann;Pwd={};",
        "password: {}\nuser: ann",
        '{{"clientSecret":"{}","a":1}}',
        '{{\\"password\\": \\"{}\\"}}',
        "Login(user='ann', password='{}')",
        "['tool', '--token', '{}']",
        "tool --password {} --user ann",
        "[('X-Api-Key', '{}')]",
        "<password>{}</password>",
        "Cookie: {}\r\nHost: x",
        "Authorization: Basic {}",
        "sent Bearer {} twice",
        "export GITHUB_TOKEN={}",
        "user[name]=ann&user[password]={}",
        "user%5Bpassword%5D={}&a=1",
        'form-data; name="password"\r\n\r\n{}\r\n--end',
        '<input name="password" value="{}"/>',
        '[["Accept","a"],["X-Api-Key","{}"]]',
        "curl -s -u ann:{} host",
        "mysql -u ann -p{} shop",
        "CREATE USER ann WITH PASSWORD '{}'",
        "machine host login ann password {}",
        "AccountName=shop;AccountKey={};",
        "/x?X-Amz-Signature={}&a=1",
        "user: ann\npassword: |\n  {}\nport: 1",
        "db.password\n  Too short [type=too_short, input_value='{}', input_type=str]",
        '{{"loc":["body","password"],"msg":"Too short","input":"{}","ctx":1}}',
    ],
)
def test_shapes_lose_the_secret_and_keep_the_rest(template):
    assert Redactor().scrub(template.format(RANDOM)) == template.format("[REDACTED]")


@pytest.mark.parametrize("secret", ["p@ss/w:rd", "a#b?c"])
def test_url_passwords_that_were_not_escaped(secret):
    assert Redactor().scrub(f"db://ann:{secret}@host/x") == "db://ann:[REDACTED]@host/x"


@pytest.mark.parametrize("prefix", ["ghp_", "sk-ant-", "sk_live_", "xoxb-", "glpat-", "AIza"])
def test_well_known_prefixes(prefix):
    assert Redactor().scrub(f"got {prefix}{RANDOM} back") == "got [REDACTED] back"


@pytest.mark.parametrize(
    "text",
    [
        "http://host:8080/find?mail=ann@example.invalid",
        "git@example.invalid:team/repo.git",
        "mailto:ann@example.invalid",
        "unexpected token: +",
        "Invalid password: must contain a digit",
        "python:3.13@sha256:abc",
        "Contact:ann@example.invalid",
        "basic arithmetic needs a bearer instrument",
        "password=None token_count=3 key=name",
        "['username', 'password', 'email']",
        "test_password.py:12: in test_token",
        "task-runner-for-long-names",
        "Password: \nError: no such user",
        r"'Password: \nError: no such user\n'",
        "Password: Error: no such user",
        "{'password': ['This field is required.', 'Too short.']}",
        "{'password': [ErrorDetail(string='This field is required.', code='required')]}",
        "next_token=Token('NUM', '12')",
        "{'password': [{'message': 'This field is required.', 'code': 'required'}]}",
    ],
)
def test_text_that_only_looks_like_it(text):
    assert Redactor().scrub(text) == text


@pytest.mark.parametrize(
    "line, expected",
    [
        ('login("ann", password="x y")', 'login("ann", password="[REDACTED]")'),
        ("secret: str = b'abc'", "secret: str = b'[REDACTED]'"),
        ('assert config["api_key"] == "abc"', 'assert config["api_key"] == "[REDACTED]"'),
        ('get("/x?token=abc&a=1")', 'get("/x?token=[REDACTED]&a=1")'),
        ('password = SecretStr("abc")', 'password = SecretStr("[REDACTED]")'),
        ('user.set_password("abc")', 'user.set_password("[REDACTED]")'),
        ('assertEqual(user.password, "abc")', 'assertEqual(user.password, "[REDACTED]")'),
        ('connect(auth=("ann", "abc"))', 'connect(auth=("ann", "[REDACTED]"))'),
        ('password = env.get("PW", "abc")', 'password = env.get("PW", "[REDACTED]")'),
        ('f(password=(\n    "abc"), user="ann")', 'f(password=(\n    "[REDACTED]"), user="ann")'),
        ('{"user": "ann", "api_key": "abc"}', '{"user": "ann", "api_key": "[REDACTED]"}'),
        ('if get_secret("DB_NAME") and token == "+":', None),
        ("login(password=typed, token=self.token)", None),
        ('token = os.environ["TOKEN"]', None),
        ('next_token = Token("NUM", "12")', None),
        ('access_token = Token("abc")', 'access_token = Token("[REDACTED]")'),
        ('assert errors == {"password": ["Too short."]}', None),
        ('send("password=" + typed, "x")', None),
        ('url = f"/x?token={token}"', None),
    ],
)
def test_source_lines(line, expected):
    assert Redactor().scrub_source(line) == (expected or line)


class Masked:
    def __init__(self):
        self.value = "plain"

    def __repr__(self):
        return "Masked(****)"


class Silent:
    def __init__(self):
        self._value = "plain"

    def __repr__(self):
        return "<Silent>"


class ApiKey:
    def __init__(self):
        self.value = "plain"


class Password(str):
    pass


@pytest.mark.parametrize(
    "value",
    [
        Masked(),
        Silent(),
        ApiKey(),
        Password("plain"),
        {b"authorization": b"plain"},
        [{"name": "DB_PASSWORD", "value": "plain"}],
        {"auth": ("ann", "plain")},
        [["cookie", "plain"]],
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_a_class_or_a_label_hides(value):
    assert "plain" not in entry("value", value)["value"]


@pytest.mark.parametrize(
    "text, expected",
    [
        ("password = correct horse staple\nuser = ann", "password = [REDACTED]\nuser = ann"),
        ('{"api_keys": ["a", "b"], "n": 1}', '{"api_keys": [[REDACTED]], "n": 1}'),
    ],
)
def test_a_value_in_several_pieces(text, expected):
    assert Redactor().scrub(text) == expected


@pytest.mark.parametrize(
    "name, value",
    [
        ("SESSION_COOKIE_DOMAIN", "example.com"),
        ("password_min_length", 1024),
        ("password_field", "username"),
        ("next_token", "identifier"),
    ],
)
def test_a_value_that_only_tells_of_a_secret_is_not_hidden_elsewhere(name, value):
    renderer = Renderer(Redactor(), 200)
    assert renderer.entry(name, value)["redacted"]
    assert renderer.text(value, "other") == repr(value)


def test_other_spellings_of_a_known_secret():
    redactor = Redactor()
    redactor.remember("é b/c9")
    redactor.remember(f"{RANDOM}\n{RANDOM[::-1]}")
    for text in ("%C3%A9+b%2Fc9", r"\u00e9 b/c9", RANDOM[::-1]):
        assert redactor.scrub(f"got {text}") == "got [REDACTED]"
    assert redactor.scrub(RANDOM[:16]) == "[REDACTED]"


def test_private_text_that_a_repr_shows_through_a_method_stays():
    class Key:
        _original = None

        def __repr__(self):
            return f"<Key {self.as_string()}>"

    key = Key()
    key._original = "dependencies"
    assert entry("value", key) == {"value": "Key(_original='dependencies')"}


class Token:
    def __init__(self, kind, text):
        self.kind, self.text = kind, text

    def __repr__(self):
        return f"Token: {self.kind}"


class Tag:
    def __init__(self):
        self._abi = "linux_x86_64"

    def __str__(self):
        return self._abi

    def __repr__(self):
        return f"<{self} @ {id(self)}>"


@pytest.mark.parametrize(
    "name, value, shown",
    [
        ("next_token", Token("NUM", "12"), "Token(kind='NUM', text='12')"),
        ("github_token", Token("pat", RANDOM), None),
        ("access_token", Token("a", "b"), None),
        ("tag", Tag(), "Tag(_abi='linux_x86_64')"),
        ("errors", {"password": ["Too short."]}, "{'password': ['Too short.']}"),
        ("routes", [("/reset/password", "view")], "[('/reset/password', 'view')]"),
        ("pairs", [("spring.db.password", "x")], "[('spring.db.password', [REDACTED])]"),
        ("form", {"password": ["Correct horse staple."]}, "{'password': [REDACTED]}"),
    ],
)
def test_what_is_only_near_a_secret(name, value, shown):
    assert entry(name, value).get("value") == shown


@pytest.mark.parametrize(
    "word, in_its_test, later",
    [("password", False, False), ("admin", True, False), ("swordfish", True, True)],
)
def test_how_long_a_word_that_was_a_password_stays_hidden(word, in_its_test, later):
    redactor = Redactor()
    redactor.remember(word)
    assert (word not in redactor.scrub(f"/go/{word}/")) == in_its_test
    redactor.new_test()
    assert (word not in redactor.scrub(f"/go/{word}/")) == later


@pytest.mark.parametrize(
    "text, expected",
    [
        ("'shop-s...ret-9'", "'[REDACTED]...[REDACTED]'"),
        ("<function test_secr…>", None),
    ],
)
def test_beside_a_cut_only_an_end_of_a_secret_is_hidden(text, expected):
    redactor = Redactor()
    redactor.remember("shop-secret-9")
    assert redactor.scrub_message(text, 100) == (expected or text)


def test_an_everyday_word_as_a_password_spares_longer_words():
    redactor = Redactor()
    redactor.remember("test")
    assert redactor.scrub("test_login: latest was test") == "test_login: latest was [REDACTED]"


secrets = st.text(string.ascii_uppercase + "!$%'\\é", min_size=12, max_size=300).map("Z9{}".format)
padding = st.text("abc /", max_size=250)
wrappers = st.lists(
    st.sampled_from(
        [
            lambda value: [1, value],
            lambda value: {"a": value},
            lambda value: types.SimpleNamespace(a=value),
            lambda value: ValueError(value),
            lambda value: value.encode() if type(value) is str else (value,),
            lambda value: {value: 1} if type(value) is str else [value],
        ]
    ),
    max_size=4,
)


@given(secrets, padding, padding, wrappers, st.integers(5, 300), st.sampled_from([0, 40]))
def test_no_start_of_a_known_secret_survives_any_cut(secret, before, after, wrap, limit, others):
    renderer = Renderer(Redactor(), limit)
    for number in range(others):
        renderer.redactor.remember(f"other-{number}")
    renderer.entry("password", secret)
    value = before + secret + after
    for wrapper in wrap:
        value = wrapper(value)
    assert "Z" not in renderer.text(value)


@given(st.text(st.sampled_from("password:=@/'\"\\ \n-k"), max_size=80) | st.text())
def test_scrubbing_takes_any_text_and_changes_it_only_by_hiding(text):
    for scrubbed in (Redactor().scrub(text), Redactor().scrub_source(text)):
        position = 0
        for piece in scrubbed.split("[REDACTED]"):
            position = text.index(piece, position) + len(piece)
