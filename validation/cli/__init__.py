"""The `qp-svm` command line."""

from validation.cli.app import main

__all__ = ["main"]
