"""Judge one answer to one problem, and return a `Report`.

Start at `judging.check`. It gets the proved optimum (the "truth") from `truths`. Then
`validation.measuring` measures the errors (the "gaps"), and `validation.diagnosis` finds why an
answer failed. With more than two classes, `pairs` does this for each pair of classes, and
`across_pairs` checks the vote.
"""

from qp_svm import truth_of
from validation.diagnosis.finding import Finding
from validation.measuring import Gap
from validation.verdict.fitted import check_fitted
from validation.verdict.judging import assert_optimal, check
from validation.verdict.report import Report

__all__ = ["Finding", "Gap", "Report", "assert_optimal", "check", "check_fitted", "truth_of"]
