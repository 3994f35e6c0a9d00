"""What a call can raise."""

from ._state import GateState


class SignoffError(Exception):
    def __repr__(self) -> str:
        # Some agent frameworks give the model this in place of its tool's result.
        return f"{type(self).__name__}({str(self)!r})"


class Unreachable(SignoffError):
    """The server did not answer for as long as the client's patience."""


class Refused(SignoffError):
    """The server turned the request down. `code` is one of the HTTP API's."""

    def __init__(self, status: int, code: str, detail: str, gate: GateState | None) -> None:
        super().__init__(status, code, detail, gate)
        self.status, self.code, self.detail, self.gate = status, code, detail, gate

    def __str__(self) -> str:
        return f"{self.detail} ({self.code})"


class GateError(SignoffError):
    happened = ""

    def __init__(self, gate: GateState) -> None:
        super().__init__(gate)
        self.gate = gate
        self.comment = gate.comment

    def __str__(self) -> str:
        reason = (self.gate.outcome or {}).get("summary") or self.comment
        return f"{self.gate.id} {self.happened}" + (f": {reason}" if reason else ".")


class NotApproved(GateError):
    """There is no approval to act on, and nothing was done."""


class Rejected(NotApproved):
    happened = "was rejected"


class Expired(NotApproved):
    happened = "expired with no decision"


class Withdrawn(NotApproved):
    happened = "was withdrawn"


class Superseded(NotApproved):
    happened = "was replaced by a newer request"


class NotRun(NotApproved):
    happened = "was approved, but not run"


class AlreadyClaimed(GateError):
    happened = "has had its one attempt already, so it is not run again"


class Failed(GateError):
    happened = "failed"


class OutcomeUnknown(GateError):
    happened = "may or may not have happened"


class StillWaiting(GateError):
    happened = "is not settled yet, and stays open"


BY_STATE: dict[str, type[GateError]] = {
    "rejected": Rejected,
    "expired": Expired,
    "withdrawn": Withdrawn,
    "superseded": Superseded,
    "not_run": NotRun,
    "failed": Failed,
    "unknown": OutcomeUnknown,
}
