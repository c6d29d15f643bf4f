"""The options of pytest and of its common plugins."""

from bulldogger.model.options import option_table

OPTIONS = option_table(
    chooses="""
        -k= -m= --deselect= --ignore= --ignore-glob= --lf --last-failed --lfnf=
        --last-failed-no-failures= --sw --stepwise --sw-skip --stepwise-skip --sw-reset
        --stepwise-reset --splits= --group= --splitting-algorithm= --shard-id= --num-shards=
        --test-group= --test-group-count=""",
    arranges="""
        -- --pyargs --co --collect-only --collectonly --cache-clear --basetemp= --pdb --trace
        -x --exitfirst --maxfail= --ff --failed-first --nf --new-first
        -q --quiet -v --verbose -r= --report-chars= --tb= --durations= --durations-min=
        --junitxml= --junit-xml= --junitprefix= --junit-prefix= --html= --self-contained-html
        --report-log= --json-report --json-report-file=
        -n= --numprocesses= --maxprocesses= --dist= --tx= --px= --rsyncdir= --max-worker-restart=
        --looponfail --reruns= --reruns-delay= --only-rerun=
        --cov? --cov-report= --cov-config= --cov-fail-under= --cov-context= --cov-append
        --cov-branch --cov-precision= --cov-reset
        --durations-path= --store-durations --clean-durations""",
    harmless="""
        -s --capture= --show-capture= -l --showlocals --no-showlocals --verbosity= --full-trace
        --fulltrace --color= --code-highlight= --no-header --no-summary --disable-warnings
        --disable-pytest-warnings --rootdir= --pdbcls= --no-cov --no-cov-on-fail
        --log-cli-level= --log-cli-format= --log-cli-date-format= --log-file= --log-file-mode=
        --log-file-level= --log-file-format= --log-file-date-format=""",
    configures="-c= --config-file=",
    # Listed only so that a value such as `error::UserWarning` is not taken for a test.
    matters="-W= --pythonwarnings= -o= --override-ini= -p= --randomly-seed=",
)
