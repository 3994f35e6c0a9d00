"""What the client says to the server, written once for sync and async code.

A flow yields each request or pause that it needs, and `_transport` carries it out. A request is repeated
only where that cannot do anything twice: an opening has a key, a second claim is refused, and a second report
changes nothing.
"""

import time
import uuid
from collections.abc import Generator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal, TypeVar

import httpx

from ._errors import BY_STATE, AlreadyClaimed, Refused, SignoffError, StillWaiting, Unreachable
from ._state import GateState, Json

LONGEST_POLL = 20.0
# A server that is stopping ends each poll at once.
BETWEEN_POLLS = 0.02
FIRST_PAUSE, LONGEST_PAUSE = 0.05, 2.0


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: Json | None = None
    headers: dict[bytes, bytes] = field(default_factory=dict)


T = TypeVar("T")
Reply = httpx.Response | httpx.RequestError | None
Flow = Generator[Request | float, Reply, T]
Ending = Literal["succeeded", "failed", "not_run", "unknown"]


def call(request: Request, patience: float) -> Flow[Json]:
    """Repeats the request for `patience` seconds while the server is down."""
    give_up_at, pause = time.monotonic() + patience, FIRST_PAUSE
    while True:
        reply = yield request
        if isinstance(reply, httpx.Response) and reply.status_code < 500:
            return read(reply)
        if time.monotonic() >= give_up_at:
            cause = (
                f"it answered {reply.status_code}: {reply.text:.300}"
                if isinstance(reply, httpx.Response)
                else repr(reply)
            )
            raise Unreachable(f"Cannot reach signoff ({cause}). Check that it is running, and SIGNOFF_URL.")
        yield pause
        pause = min(pause * 2, LONGEST_PAUSE)


def read(response: httpx.Response) -> Json:
    sort = response.headers.get("content-type", "").partition(";")[0]
    if sort != ("application/json" if response.is_success else "application/problem+json"):
        raise SignoffError(
            f"The server answered {response.status_code}, but not as signoff does. Check SIGNOFF_URL."
        )
    body: Json = response.json()
    if response.is_success:
        return body
    gate = GateState(body["gate"]) if "gate" in body else None
    raise Refused(response.status_code, body["code"], body["detail"], gate)


def on_gate(gate_id: str, verb: str) -> str:
    if not gate_id.replace("_", "").isalnum():
        raise ValueError(f"{gate_id!r} is not a gate's id.")
    return f"/v1/gates/{gate_id}/{verb}".rstrip("/")


def kind(name: str, patience: float) -> Flow[Json | None]:
    kinds = (yield from call(Request("GET", "/v1/kinds"), patience))["kinds"]
    return next((kind for kind in kinds if kind["name"] == name), None)


def ask(body: dict[str, Any], key: str | None, patience: float) -> Flow[GateState]:
    headers = {b"Idempotency-Key": (str(uuid.uuid4()) if key is None else key).encode()}
    given = {name: value for name, value in body.items() if value is not None}
    return GateState((yield from call(Request("POST", "/v1/gates", given, headers), patience)))


def get(gate_id: str, patience: float) -> Flow[GateState]:
    return GateState((yield from call(Request("GET", on_gate(gate_id, "")), patience)))


def follow(gate: GateState, timeout: float | None, patience: float) -> Flow[GateState]:
    """Until the gate is settled or claimable. An outage is waited out while people could still decide."""
    ends_at = time.monotonic() + (float("inf") if timeout is None else timeout)
    while not (gate.settled or gate.claimable):
        left = ends_at - time.monotonic()
        if left <= 0:
            raise StillWaiting(gate)
        open_for = (datetime.fromisoformat(gate.data["expires_at"]) - datetime.now(UTC)).total_seconds()
        poll = on_gate(gate.id, f"wait?timeout={int(min(left, LONGEST_POLL) * 1000) + 1}ms")
        yield BETWEEN_POLLS
        gate = GateState((yield from call(Request("GET", poll), min(left, max(open_for, patience)))))
    return gate


def wait(gate: GateState, timeout: float | None, patience: float) -> Flow[GateState]:
    gate = yield from follow(gate, timeout, patience)
    if gate.state in BY_STATE:
        raise BY_STATE[gate.state](gate)
    return gate


def claim(gate: GateState, patience: float) -> Flow[GateState]:
    """Waits for the approval and takes its one attempt. The gate that is returned holds the `claim_token`."""
    if gate.state != "running":
        gate = yield from follow(gate, None, patience)
    if gate.claimable:
        try:
            request = Request("POST", on_gate(gate.id, "claim"), {"digest": gate.data["digest"]})
            return GateState((yield from call(request, patience)))
        except Refused as refusal:
            if refusal.gate is None or refusal.gate.state == "approved":
                raise
            gate = refusal.gate
    was_attempted = gate.state in ("running", "succeeded", "failed", "unknown")
    raise AlreadyClaimed(gate) if was_attempted else BY_STATE[gate.state](gate)


def report(claimed: GateState, state: Ending, summary: str | None, patience: float) -> Flow[GateState]:
    if "claim_token" not in claimed.data:
        raise ValueError("Only the gate that claim() returned can be reported on.")
    body = {"claim_token": claimed.data["claim_token"], "state": state, "summary": summary}
    return GateState((yield from call(Request("POST", on_gate(claimed.id, "report"), body), patience)))


def withdraw(gate: GateState, comment: str | None, patience: float) -> Flow[GateState]:
    request = Request("POST", on_gate(gate.id, "withdraw"), {"comment": comment})
    return GateState((yield from call(request, patience)))
