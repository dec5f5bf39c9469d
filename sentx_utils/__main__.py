import sys

from sentx_utils.commands import main

sys.exit(main())
