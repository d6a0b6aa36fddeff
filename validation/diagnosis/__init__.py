"""Why an answer failed. A cause is named only if the answer shows it, and its run agrees."""

from validation.diagnosis.causes import find_causes

__all__ = ["find_causes"]
