"""One problem and one answer in, one `Report` out."""

from validation.verdict.judging import assert_optimal, check
from validation.verdict.report import Finding, Gap, Report
from validation.verdict.yardstick import truth_of

__all__ = ["Finding", "Gap", "Report", "assert_optimal", "check", "truth_of"]
