"""Run the command line as ``python -m pgm_tan``."""

import sys

from pgm_tan._cli import program

if __name__ == "__main__":
    sys.exit(program())
