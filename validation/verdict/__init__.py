"""One problem and one answer in, one `Report` out.

`judging.check` is the way in. It takes a truth from `truths`, has `validation.measuring` measure
the gaps, decides, and asks `validation.diagnosis` why an answer failed. With more than two classes,
`pairs` does that for each pair, and `across_pairs` adds the vote.
"""

from qp_svm import truth_of
from validation.diagnosis.finding import Finding
from validation.measuring import Gap
from validation.verdict.fitted import check_fitted
from validation.verdict.judging import assert_optimal, check
from validation.verdict.report import Report

__all__ = ["Finding", "Gap", "Report", "assert_optimal", "check", "check_fitted", "truth_of"]
