"""Pickles from release 0.1.0 look for `SVC` in this module."""

from smo.estimators import SVC as SVC
