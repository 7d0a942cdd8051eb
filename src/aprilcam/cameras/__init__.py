"""Where frames come from. Importing this package loads no picture library."""

from aprilcam.cameras.source_names import check_source, redact, source_kind

__all__ = ["check_source", "redact", "source_kind"]
