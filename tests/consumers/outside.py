"""What the tests of the ways into other people's projects share."""

import re
import subprocess
from pathlib import Path

import support

CONSUMER = Path(__file__).resolve().parent / "consumer"
HEADER = (support.ROOT / "include/memtraffic.h").read_text()
VERSION = re.search(r'define MTP_VERSION "(.*)"', HEADER)[1]


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
