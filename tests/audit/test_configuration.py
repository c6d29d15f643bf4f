import pytest

from bulldogger.base.errors import UserError


def lines(findings):
    return [finding.location.line for finding in findings]


def test_comments_suppress_a_line_or_a_stretch(project, run_audit):
    project.write(
        "app.py",
        '''
        async def ask():
            input()  # noqa  # bulldogger: disable BD1008, bd1001 -- the user is the only client
            input()
            # bulldogger: disable BD1008 -- a stretch
            input()
            # bulldogger: enable BD1008
            input("# bulldogger: disable BD1008 -- only text")
            """
            # bulldogger: disable BD1008
            """
            input(
                "wrapped"
            )  # bulldogger: disable BD1008 -- moved here by a formatter
        ''',
    )
    report = run_audit()
    assert (lines(report.findings), lines(report.suppressed)) == ([3, 7], [2, 5, 11])
    assert report.suppressed[1].suppression.reason == "a stretch"
    assert [(each.rule_id, each.line) for each in report.unused_suppressions] == [("BD1001", 2)]


@pytest.mark.parametrize("rest", ["BD1008", "BD1008 --", "BD9999 -- why", "-- why"])
def test_a_malformed_comment_names_its_place(project, run_audit, rest):
    project.write("app.py", f"x = 1\ny = 2  # bulldogger: disable {rest}")
    with pytest.raises(UserError, match=r"app\.py:2: "):
        run_audit()


def test_the_table_in_pyproject(project, run_audit):
    project.write(
        "pyproject.toml",
        """
        [tool.bulldogger.audit]
        include = ["src"]
        exclude = ["*_old.py"]
        safe = ["os.system"]
        rules = { BD1009 = "off", bd1006 = "Critical" }
        returns = { "acme.connect" = "acme.Client" }
        [[tool.bulldogger.audit.operations]]
        call = ["acme.Client.*", "app.crunch"]
        rule = "BD1007"
        replacement = "acme.AsyncClient"
        nonblocking = { wait = 0 }
        [[tool.bulldogger.audit.suppressions]]
        rule = "BD1008"
        symbol = "ask"
        operation = "input"
        reason = "interactive"
        [[tool.bulldogger.audit.suppressions]]
        rule = "BD1001"
        reason = "left over"
        """,
    )
    source = """
        import acme, os, socket, time
        def crunch(): pass
        async def ask():
            socket.getfqdn()
            acme.connect().fetch()
            crunch()
            time.sleep(1)
            input()
            acme.Client().fetch(wait=False), open("a"), os.system("a")
        """
    for name in ("src/app.py", "src/app_old.py", "other.py"):
        project.write(name, source)
    report = run_audit()
    assert [(x.operation, x.severity) for x in report.findings] == [
        ("socket.getfqdn", "critical"),
        ("acme.Client.fetch", "high"),
        ("app.crunch", "high"),
        ("time.sleep", "high"),
    ]
    assert report.findings[1].remediation == "Use acme.AsyncClient."
    assert lines(report.suppressed) == [8]
    assert [each.reason for each in report.unused_suppressions] == ["left over"]


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("exclud = []", "unknown key 'exclud'.*Did you mean 'exclude'"),
        ("exclude = 3", "'exclude' under"),
        ("rules = { BD1 = 'low' }", "'BD1' is not a rule"),
        ("rules = { BD1001 = 'urgent' }", "unknown severity 'urgent'"),
        ("suppressions = [{ rule = 'BD1001' }]", "Entry 1 of .* has no reason"),
        ("suppressions = [{ rule = 'BD1001', reason = ' ' }]", "has no reason"),
        ("suppressions = { rule = 'BD1001' }", "is not a list"),
        ("operations = [{ rule = 'BD1001', call = 'a.b()' }]", "malformed name"),
        ("returns = { acme.connect = 'acme.Client' }", "Quote both names"),
    ],
)
def test_a_bad_table_names_its_place(project, run_audit, text, complaint):
    project.write("pyproject.toml", f"[tool.bulldogger.audit]\n{text}")
    with pytest.raises(UserError, match=complaint) as caught:
        run_audit()
    assert "pyproject.toml" in caught.value.message
