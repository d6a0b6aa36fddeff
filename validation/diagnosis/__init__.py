"""Why an answer failed. A cause is named only if undoing it removes most of the error."""

from validation.diagnosis.causes import find_causes

__all__ = ["find_causes"]
