"""`python -m gisel` is the `gisel` command."""

import sys

from gisel.cli import main

if __name__ == "__main__":
    sys.exit(main())
