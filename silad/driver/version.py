"""The release, for `silad.__version__` and `silad --version`."""

VERSION = "0.1.0"
