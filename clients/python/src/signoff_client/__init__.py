"""Ask people for approval through signoff, and gate a function with one decorator."""

from ._client import AsyncGate, AsyncSignoff, Gate, Signoff
from ._errors import (
    AlreadyClaimed,
    Expired,
    Failed,
    NotApproved,
    NotRun,
    OutcomeUnknown,
    Refused,
    Rejected,
    SignoffError,
    StillWaiting,
    Superseded,
    Unreachable,
    Withdrawn,
)
from ._state import GateState

__all__ = [
    "AlreadyClaimed",
    "AsyncGate",
    "AsyncSignoff",
    "Expired",
    "Failed",
    "Gate",
    "GateState",
    "NotApproved",
    "NotRun",
    "OutcomeUnknown",
    "Refused",
    "Rejected",
    "Signoff",
    "SignoffError",
    "StillWaiting",
    "Superseded",
    "Unreachable",
    "Withdrawn",
]
