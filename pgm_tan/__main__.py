"""Run the command line as ``python -m pgm_tan``."""

import sys

from pgm_tan._cli import main

if __name__ == "__main__":
    sys.exit(main())
