"""python -m margins"""

import sys

from margins.cli import main

sys.exit(main())
