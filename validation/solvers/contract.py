"""How a solver is called and where each part of its answer is, as every report states it."""

from dataclasses import dataclass, field

from validation.answers.wording import in_words


@dataclass(frozen=True)
class Contract:
    """How a solver was called and read, as text. For a saved answer, the call is empty."""

    called_as: str = ""  # such as "SVM(C={C}).fit({X}, {y})", or a command
    call: dict[str, str] = field(default_factory=dict)  # each parameter's value
    read: dict[str, str] = field(default_factory=dict)  # each part's source

    @property
    def lines(self) -> list[tuple[str, str]]:
        """Return the report's lines as (label, text): "Called as", and "Read"."""
        called = [("Called as", self.called_as)] if self.called_as else []
        return [*called, ("Read", in_words(self.read))]

    def __str__(self) -> str:
        return "\n".join(f"{label:<9}  {text}" for label, text in self.lines)

    def as_json(self) -> dict[str, object]:
        return {"called_as": self.called_as, "call": self.call, "read": self.read}
