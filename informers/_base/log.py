"""The library's one logger."""

import logging

log = logging.getLogger("informers")
