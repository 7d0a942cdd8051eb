"""Measurements, run from the repository's root. They share the tests' harness and support package."""

import sys
from pathlib import Path

TESTS = Path(__file__).parents[1] / "test"
sys.path.append(str(TESTS))
