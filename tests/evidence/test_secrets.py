"""Ways for a secret to reach a file other than as a plain local."""

import pytest

from evidence_files import by_name, documents, written_text
from sandbox import Sandbox

SUITE = """
import os, unittest, uuid
API_KEY = "".join(["LEAK", "module1"])

def make(label):
    return "".join(["LEAK", label, "0" * 40, "LEAK"])
def get_password():
    return make("result")
class Client:
    SECRET_KEY = make("class")
    def __init__(self, label): self.password = make(label)
    def get_token_password(self): return self.password
SETTINGS = {"db": {"password": make("settings")}}
def send(value, depth):
    return send(value, depth - 1) if depth else 1 / 0

class T(unittest.TestCase):
    def test_cut_by_the_runner(self):
        password = make("runner") * 3
        self.assertEqual([1, password], [2, password + "x"])
    def test_cut_by_pytest(self):
        password = make("pytest")
        assert ["x" * 9, password] == []
    def test_result(self):
        self.assertEqual(get_password(), "LEAKexpected")
    def test_result_in_an_assert(self):
        assert get_password() == "LEAKasserted"
    def test_difference_inside_a_field(self):
        self.assertEqual({"secret": make("a")}, {"secret": make("b")})
    def test_difference_inside_a_url(self):
        self.assertEqual(f"db://ann:{make('c')}@host", f"db://ann:{make('d')}@host")
    def test_source_literal(self):
        raise OSError(len(dict(user="ann", password="LEAKliteral")))
    def test_past_the_shown_items(self):
        config = {**dict.fromkeys(range(30)), "db": {"password": make("late")}}
        raise OSError(config["db"]["password"])
    def test_in_an_omitted_frame(self):
        def middle(password): send(password, 30)
        middle(make("frame"))
    def test_module_constant(self):
        send(API_KEY, 0)
    def test_environment(self):
        send(os.environ["DEPLOY_TOKEN"], 0)
    def test_straddling_the_cut(self):
        password = make("straddle")
        text = "x" * 180 + password
        raise OSError("y" * 995 + password)
    def test_note_and_cause(self):
        error = OSError(make("cause"))
        error.add_note("tried " + make("cause"))
        error.api_key = make("cause")
        raise ValueError from error
    def test_subtest(self):
        with self.subTest(password=make("subtest")):
            self.fail()
    def test_other_assertions(self):
        self.assertIn("zz", Client("in").get_token_password())
    def test_field_in_an_assert(self):
        assert Client("field").password is None
    def test_result_in_a_call(self):
        assert len(Client("call").get_token_password()) == 3
    def test_settings(self):
        raise KeyError(SETTINGS["db"]["password"], Client.SECRET_KEY)
    def test_near_miss(self):
        password = make("near")
        self.assertEqual("a " * 70 + password, "a " * 70 + password[:-1] + "!")
    def test_encoded(self):
        password = "LEAK p@ss/é"
        url, raw, quoted = "/x?p=LEAK%20p%40ss%2F%C3%A9", password.encode(), repr([password])
        self.fail()
"""


@pytest.fixture(scope="module", params=["unittest", "pytest"])
def run(request, tmp_path_factory):
    project = Sandbox(tmp_path_factory.mktemp("secrets").resolve())
    project.write("test_it.py", SUITE)
    getattr(project, request.param)(env={"DEPLOY_TOKEN": "LEAKenvironment"})
    return project


def test_none_is_written(run):
    assert len(documents(run)) == SUITE.count("def test_")
    assert [line for line in written_text(run).splitlines() if "LEAK" in line] == []


def test_what_surrounds_them_stays(run):
    found = by_name(documents(run))
    source = found["test_source_literal"]["frames"][0]["source"]
    assert source == 'raise OSError(len(dict(user="ann", password="[REDACTED]")))'
    difference = found["test_difference_inside_a_field"]["comparison"]["first_difference"]
    assert difference["where"] == "['secret']"
