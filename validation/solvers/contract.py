"""How a solver is called and where each part of its answer is, as every report states it."""

from dataclasses import dataclass, field

from validation.answers.wording import in_words


@dataclass(frozen=True)
class Contract:
    """All is text. A saved answer has no call."""

    called_as: str = ""  # such as "SVM(C={C}).fit({X}, {y})", or a command
    call: dict[str, str] = field(default_factory=dict)  # each parameter's value
    read: dict[str, str] = field(default_factory=dict)  # each part's source

    @property
    def lines(self) -> list[tuple[str, str]]:
        """A label and a text for each half."""
        called = [("Called as", self.called_as)] if self.called_as else []
        return [*called, ("Read", in_words(self.read))]

    def __str__(self) -> str:
        return "\n".join(f"{label:<9}  {text}" for label, text in self.lines)

    def as_json(self) -> dict[str, object]:
        return {"called_as": self.called_as, "call": self.call, "read": self.read}
