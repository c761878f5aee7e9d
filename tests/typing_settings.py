"""For mypy's Django plugin. Loading the settings makes keys, which must not land in a real data folder."""

import os

os.environ["CODEACT_DATA_DIR"] = ".mypy_cache/data"

from dashboard.settings import *  # noqa: F403
