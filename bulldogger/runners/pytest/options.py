"""The options of pytest and of its common plugins."""

from bulldogger.model.options import option_table

OPTIONS = {
    **option_table(
        chooses="""
            -k= -m= --deselect= --ignore= --ignore-glob= --lf --last-failed --lfnf=
            --last-failed-no-failures= --sw --stepwise --sw-skip --stepwise-skip --sw-reset
            --stepwise-reset""",
        arranges="""
            -- --pyargs --co --collect-only --collectonly --cache-clear --basetemp= --pdb --trace
            -x --exitfirst --maxfail= --ff --failed-first --nf --new-first
            -q --quiet -v --verbose -r= --report-chars= --tb= --durations= --durations-min=
            --junitxml= --junit-xml= --junitprefix= --junit-prefix=""",
        harmless="""
            -s --capture= --show-capture= -l --showlocals --no-showlocals --verbosity= --full-trace
            --fulltrace --color= --code-highlight= --no-header --no-summary --disable-warnings
            --disable-pytest-warnings --rootdir= --pdbcls= --log-cli-format= --log-cli-date-format=
            --log-file= --log-file-mode= --log-file-format= --log-file-date-format=""",
        configures="-c= --config-file=",
        # Listed only so that a value such as `error::UserWarning` is not taken for a test.
        matters="-W= --pythonwarnings= -o= --override-ini= -p= --randomly-seed=",
    ),
    **option_table(
        "xdist",
        arranges="""
            -n= --numprocesses= --maxprocesses= --dist= --tx= --px= --rsyncdir=
            --max-worker-restart= --looponfail""",
    ),
    **option_table(
        "pytest_cov",
        arranges="""
            --cov? --cov-report= --cov-config= --cov-fail-under= --cov-context= --cov-append
            --cov-branch --cov-precision= --cov-reset""",
        harmless="--no-cov --no-cov-on-fail",
    ),
    **option_table(
        "pytest_split",
        chooses="--splits= --group= --splitting-algorithm=",
        arranges="--durations-path= --store-durations --clean-durations",
    ),
    **option_table("pytest_shard", chooses="--shard-id= --num-shards="),
    **option_table("pytest_test_groups", chooses="--test-group= --test-group-count="),
    **option_table("pytest_rerunfailures", arranges="--reruns= --reruns-delay= --only-rerun="),
    **option_table("pytest_html", arranges="--html= --self-contained-html"),
    **option_table("pytest_reportlog", arranges="--report-log="),
    **option_table("pytest_jsonreport", arranges="--json-report --json-report-file="),
}
