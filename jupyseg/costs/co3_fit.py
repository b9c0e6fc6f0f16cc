"""The numbers that training/co3.py fitted."""

import json
from importlib.resources import files
from typing import Any

FITTED: dict[str, Any] = json.loads(files(__package__).joinpath("co3.json").read_text())
