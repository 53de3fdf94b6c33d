import sys

from silad.cli import main

sys.exit(main())
