"""The `.aio` classes, which `python -m tools.aio_classes` writes."""
