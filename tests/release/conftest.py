"""A release's tests are never edited, so the private modules that they import are found here."""

import sys
from importlib import import_module

MOVED = {
    "files": "host.files",
    "learners.catalog": "host.catalog.learners",
    "live": "workflows.lessons",
    "logs": "workflows.logs.reading",
    "sweeps": "workflows.sweeps",
    "systems.catalog": "workflows.apprenticeship.systems.catalog",
    "validation.teacher": "host.setup",
}
sys.modules |= {f"jaxteach.{old}": import_module(f"jaxteach.{new}") for old, new in MOVED.items()}
