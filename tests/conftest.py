"""Points the Python package, here and in child processes, at this checkout and its build."""

import os

import support

os.environ["MEMTRAFFIC_BUILD"] = str(support.BUILD)
os.environ["PYTHONPATH"] = str(support.ROOT / "python")
