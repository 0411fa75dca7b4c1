import sys

from verifier.ui.cli import main

sys.exit(main())
