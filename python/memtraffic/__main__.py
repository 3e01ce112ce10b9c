import sys

from memtraffic.cli import main

sys.exit(main())
