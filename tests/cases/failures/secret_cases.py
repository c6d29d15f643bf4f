"""Tests that fail on purpose while holding a fake secret, or a harmless value
under a name that looks like a secret's.

The values are assembled at run time, so source lines quoted in a report never
match.  The cases and their right results are model-labelled.
"""

import base64
import collections
import dataclasses
import os
import unittest
from unittest import mock


def fake():
    return "".join(["S3", "CR", "3T"]) + "x9Qm2Lw7"


def harmless():
    return "".join(["V1", "S1", "BLE"])


def fake_jwt():
    parts = [b'{"alg":"HS256"}', b'{"sub":"42"}']
    encoded = [base64.urlsafe_b64encode(part).rstrip(b"=").decode() for part in parts]
    return ".".join([*encoded, fake().ljust(43, "A")])


def fake_pem():
    label = " ".join(["PRIVATE", "KEY"])
    return f"-----BEGIN {label}-----\n{fake().ljust(64, 'A')}\n-----END {label}-----\n"


@dataclasses.dataclass
class Settings:
    host: str
    password: str


class Client:
    def __init__(self, host, password):
        self.host = host
        self.password = password


class Connection:
    """Only the repr says that the stored value is a password."""

    def __init__(self, value):
        self._value = value

    def __repr__(self):
        return f"<Connection user=ann password={self._value}>"


Login = collections.namedtuple("Login", "user password")
Token = collections.namedtuple("Token", "kind text")


def connect(host, **kwargs):
    raise ConnectionError(f"{host} refused {len(kwargs)} options")


class Secrets(unittest.TestCase):
    def test_named_local(self):
        password = fake()
        self.fail("on purpose")

    def test_camel_case_name(self):
        clientSecret = fake()
        self.fail("on purpose")

    def test_nested_dict_key(self):
        config = {"db": {"host": "db.invalid", "password": fake()}}
        self.fail("on purpose")

    def test_dataclass_field(self):
        settings = Settings("db.invalid", fake())
        self.fail("on purpose")

    def test_plain_attribute(self):
        client = Client("db.invalid", fake())
        self.fail("on purpose")

    def test_custom_repr(self):
        conn = Connection(fake())
        self.fail("on purpose")

    def test_namedtuple_field(self):
        entry = Login("ann", fake())
        self.fail("on purpose")

    def test_header_pairs(self):
        headers = [("Accept", "text/plain"), ("X-Api-Key", fake())]
        self.fail("on purpose")

    def test_url_userinfo(self):
        url = f"postgresql://ann:{fake()}@db.invalid/shop"
        self.fail("on purpose")

    def test_url_query(self):
        url = f"https://api.invalid/v1?page=2&access_token={fake()}"
        self.fail("on purpose")

    def test_dsn_keywords(self):
        conninfo = f"host=db.invalid user=ann password={fake()} dbname=shop"
        self.fail("on purpose")

    def test_aliased(self):
        password = fake()
        value = password
        self.fail("on purpose")

    def test_exception_message(self):
        password = fake()
        raise ValueError(f"could not sign in ann with {password}")

    def test_environ_copy(self):
        with mock.patch.dict(os.environ, LANG="C", DEPLOY_TOKEN=fake(), clear=True):
            env = os.environ.copy()
        self.fail("on purpose")

    def test_kwargs(self):
        connect("db.invalid", retries=3, api_key=fake())

    def test_argv(self):
        argv = ["dbtool", "--user", "ann", "--password", fake()]
        self.fail("on purpose")

    def test_bearer_header(self):
        line = f"Authorization: Bearer {fake()}"
        self.fail("on purpose")

    def test_jwt(self):
        value = fake_jwt()
        self.fail("on purpose")

    def test_pem_block(self):
        text = fake_pem()
        self.fail("on purpose")

    def test_bytes_body(self):
        body = b'{"user": "ann", "password": "%s"}' % fake().encode()
        self.fail("on purpose")


class Innocent(unittest.TestCase):
    def test_key_loop_variable(self):
        for key in {harmless(): 1}:
            self.fail("on purpose")

    def test_author(self):
        author = harmless()
        self.fail("on purpose")

    def test_tokens_from_lexer(self):
        tokens = [Token("NAME", harmless()), Token("OP", "+")]
        self.fail("on purpose")

    def test_token_from_lexer(self):
        token = Token("NAME", harmless())
        self.fail("on purpose")

    def test_passed(self):
        passed = 7654320 + 1
        self.fail("on purpose")

    def test_session_count(self):
        session_count = 7654320 + 1
        self.fail("on purpose")

    def test_keyword(self):
        keyword = harmless()
        self.fail("on purpose")

    def test_bypass(self):
        bypass = harmless()
        self.fail("on purpose")
