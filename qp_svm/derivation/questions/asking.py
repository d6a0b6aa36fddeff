"""The extra questions given to `explain`. They are checked before anything is solved."""

from collections.abc import Collection, Mapping
from typing import Any

from numpy.typing import ArrayLike

from qp_svm.derivation.questions import leave_one_out, model, new_points, without
from qp_svm.derivation.questions.given import Given
from qp_svm.derivation.questions.reply import Reply
from qp_svm.derivation.setting import Setting
from qp_svm.derivation.solved import Solved
from qp_svm.errors import BadInput


class Questions:
    """The arguments are the keywords of `explain`: model, at, without and leave_one_out."""

    def __init__(
        self,
        s: Setting,
        parts: Mapping[str, Any] | None,
        at: ArrayLike | None,
        gone: Collection[int] | None,
        each_left_out: bool,
    ) -> None:
        is_asked = each_left_out or any(question is not None for question in (parts, at, gone))
        if is_asked and not s.is_c_svc:
            raise BadInput(
                "a given model, new points, points taken away and the leave-one-out error are "
                f"worked only for the C-SVC, not for {s.problem.svm}"
            )
        self.s, self.each_left_out = s, each_left_out
        self.given = None if parts is None else Given(s, parts)
        self.Z = None if at is None else new_points.read(s.problem, at)
        self.gone = None if gone is None else without.read(s.problem, gone)
        if each_left_out:
            leave_one_out.require_size(s)

    def replies(self, v: Solved | None) -> dict[str, Reply]:
        """Return the replies, by their keys in JSON. `v` is None if there is no hard margin."""
        s, replies = self.s, {}
        if self.Z is not None:
            replies["at"] = new_points.reply(s, v, self.Z)
        if self.given:
            replies["model"] = model.reply(s, v, self.given, self.Z)
        if self.gone:
            replies["without"] = without.reply(s, v, self.gone, self.Z)
        if self.each_left_out:
            replies["leave_one_out"] = leave_one_out.reply(s, v)
        return replies
