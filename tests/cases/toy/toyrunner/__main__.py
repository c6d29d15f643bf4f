import sys

import toyrunner

sys.exit(toyrunner.main())
