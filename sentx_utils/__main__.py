import sys

from sentx_utils.cli import main

sys.exit(main())
