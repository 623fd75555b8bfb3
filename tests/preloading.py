"""What the process that `forking` forks from does once, rather than each of its children."""

import gc

from orrery.text import secrets

secrets.rules()
gc.freeze()
