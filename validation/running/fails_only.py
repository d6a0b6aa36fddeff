"""Add "fails only with h=1" to a case that fails at some settings of --sweep only."""

from dataclasses import replace

from validation.cases import Case
from validation.diagnosis.finding import Finding
from validation.running.causes import VAGUE
from validation.running.results import CaseResult, FailsOnly
from validation.running.settings import in_common, setting_text, without_setting
from validation.running.trial import Trial

CODE = "fails-at-setting"


def with_settings_blamed(results: list[CaseResult]) -> list[CaseResult]:
    groups: dict[str, list[CaseResult]] = {}
    for result in results:
        groups.setdefault(without_setting(result.case), []).append(result)
    return [_blamed(result, groups[without_setting(result.case)]) for result in results]


def _blamed(result: CaseResult, group: list[CaseResult]) -> CaseResult:
    """Name the settings at which the case fails. `group` has its result at every setting."""
    passing = [other.case.setting for other in group if other.passed]
    if not (result.failed and result.case.setting and passing):
        return result
    others = [other.case.setting for other in group if not other.passed]
    condition = in_common(others, passing) or "; or ".join(map(setting_text, others))
    # Show the passing setting that differs least from this one: it points to the cause.
    own = result.case.setting
    nearest = min(passing, key=lambda one: sum(str(one[name]) != str(own[name]) for name in own))
    return _worded(result, FailsOnly(condition, nearest))


def once_like(trial: Trial, case: Case, failure: CaseResult) -> CaseResult:
    """Run `case`, which is a simpler version of the case of `failure`.

    The setting is named as the cause only if `case` also passes at the setting that passed before.
    """
    result, only = trial.once(case, failure.seed), failure.fails_only
    if only is None or not result.failed:
        return result
    other = replace(trial, diagnose=False).once(replace(case, setting=only.passing), failure.seed)
    return _worded(result, only) if other.passed else result


def _worded(result: CaseResult, only: FailsOnly) -> CaseResult:
    fact = f"It fails only with {only.condition}, and passes with {setting_text(only.passing)}."
    result, report = replace(result, fails_only=only), result.report
    if report is None:
        return replace(result, message=f"{result.message.rstrip('.')}. {fact}")
    specific = [finding for finding in report.diagnosis if finding.code not in VAGUE]
    if specific and specific[0] is report.diagnosis[0]:
        first = replace(specific[0], message=f"{specific[0].message} {fact}")
        diagnosis = [first, *specific[1:]]
    else:  # A vague cause, such as "stopped early", would mislead the solver's author.
        gaps = " and ".join(f"{gap.name} is {gap.value:.2g}" for gap in report.failed_gaps[:2])
        first = Finding(CODE, f"{fact} Where it fails, {gaps or report.reason}.")
        diagnosis = [first, *specific]
    return replace(result, message=first.message, report=replace(report, diagnosis=diagnosis))
