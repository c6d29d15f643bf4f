"""The options of unittest, and of the runners that are built on it."""

from bulldogger.model.options import option_table

_STANDARD = option_table(
    chooses="-k= -p= --pattern=",
    arranges="-- -v --verbose -q --quiet -f --failfast -c --catch --durations=",
    harmless="-b --buffer --locals -s= --start-directory= -t= --top-level-directory=",
)
# trial has loaded its tests by the time that we learn who the runner is, so the two share a table.
UNITTEST = {
    **_STANDARD,
    **option_table(arranges="-j= --jobs= -x --exitfirst --reporter= --tbformat= -e --rterrors"),
}
ABSLTEST = {**_STANDARD, **option_table(arranges="--verbosity= --xml_output_file=")}
DJANGO = option_table(
    chooses="-k= -p= --pattern= --tag= --exclude-tag=",
    arranges="-v= --verbosity= --failfast --parallel? --durations= --timing --pdb",
    harmless="""
        -b --buffer -t= --top-level-directory= --keepdb --noinput --no-input --no-color
        --force-color""",
    matters="--settings= --pythonpath= --testrunner= --debug-mode -d --debug-sql",
)
NOSE2 = option_table(
    chooses="-A= --attribute= -E= --eval-attribute=",
    arranges="""
        -v --verbose -q --quiet --verbosity= -F --fail-fast -N= --processes= -X --junit-xml
        --junit-xml-path= -C --with-coverage --coverage= --coverage-report= --coverage-config=""",
    harmless="-B --output-buffer -s= --start-dir= -t= --top-level-directory=",
    configures="-c= --config=",
)
PYNOSE = option_table(
    chooses="-m= --match= -e= --exclude= -I= --ignore-files= -a= --attr= -A= --eval-attr= --failed",
    arranges="""
        -v --verbose -q --quiet --verbosity= -x --stop --pdb --co --collect-only --with-xunit
        --xunit-file= --with-coverage --cover-package= --cover-html --cover-xml""",
    harmless="-s --nocapture",
    configures="-c= --config=",
)
STESTR = option_table(
    chooses="--failing --load-list= -e= --exclude-list= -E= --exclude-regex= -i= --include-list=",
    arranges="-v --verbose -q --quiet --concurrency= --serial --slowest --color",
    configures="-c= --config=",
)
