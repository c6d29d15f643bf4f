import sys

from bulldogger.cli import main

sys.exit(main())
