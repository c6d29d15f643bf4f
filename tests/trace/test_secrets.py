"""The names by which a call's arguments are judged."""

import pytest

from bulldogger.trace.secrets import screened_parameters
from bulldogger.values.redact import Redactor


@pytest.mark.parametrize(
    ("signature", "judged_by", "label"),
    [
        ("login(user, password)", "password", None),
        ("set_password(self, text)", "set_password", None),
        ("check_api_key(user, given)", "check_api_key", None),
        ("check_api_key(given, user)", "user", None),
        ("get_password(user)", "user", None),
        ("password(self, value)", "password", None),
        ("set(self, key, value)", "value", "key"),
        ("set(self, value)", "value", None),
        ("set(value)", "value", None),
    ],
)
def test_the_last_parameter(signature, judged_by, label):
    code = compile(f"def {signature}: pass", "case.py", "exec").co_consts[0]
    assert screened_parameters(code, Redactor())[-1][1:] == (judged_by, label)
