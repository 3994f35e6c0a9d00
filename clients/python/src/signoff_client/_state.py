"""A gate as it was last read."""

from dataclasses import dataclass, field
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class GateState:
    data: Json = field(repr=False)
    """The whole gate, as the HTTP API gives it."""

    def __repr__(self) -> str:
        return f"<{self.id}: {self.state}>"

    @property
    def id(self) -> str:
        return str(self.data["id"])

    @property
    def state(self) -> str:
        return str(self.data["state"])

    @property
    def input(self) -> Json:
        """The values that count, with any edits."""
        return dict(self.data["input"])

    @property
    def edited(self) -> bool:
        return bool(self.data["edited"])

    @property
    def comment(self) -> str | None:
        """What the person who decided or withdrew it said."""
        said = (self.data["decision"] or {}).get("comment") or (self.data["withdrawal"] or {}).get("reason")
        return None if said is None else str(said)

    @property
    def answers(self) -> Json:
        """The answer to each question, by its id."""
        return {name: answer["value"] for name, answer in (self.data["answers"] or {}).items()}

    @property
    def outcome(self) -> Json | None:
        outcome: Json | None = self.data["outcome"]
        return outcome

    @property
    def settled(self) -> bool:
        return bool(self.data["settled"])

    @property
    def claimable(self) -> bool:
        """Whether it is approved, and the requester's to perform now."""
        return (
            self.state == "approved" and self.data["performer"] == "requester" and not self.data.get("queued")
        )
