"""The clients, and their gates. Each call on a gate returns the gate as it then stands."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict, Unpack

from . import _flows as flows
from ._decorator import F, Gating, Setting
from ._flows import Ending, Flow
from ._state import GateState
from ._transport import Transport


class Details(TypedDict, total=False):
    """As in the HTTP API."""

    input: Mapping[str, Any] | None
    title: str | None
    context: str | None
    subject: str | None
    on_behalf_of: str | None
    barred: Sequence[str] | None
    ttl: str | None
    owner: str | None
    thread: Mapping[str, str] | None
    questions: Sequence[Mapping[str, Any]] | None
    attachments: Sequence[Mapping[str, str]] | None


@dataclass(frozen=True, repr=False)
class Gate(GateState):
    _transport: Transport = field(compare=False)
    _is_kept: bool = field(compare=False)

    def wait(self, timeout: float | None = None) -> "Gate":
        """Returns once it has succeeded, is answered, or is yours to claim. Any other end raises."""
        with self._transport.withdrawing(self, keep=self._is_kept):
            return self._after(flows.wait(self, timeout, self._transport.patience))

    def claim(self) -> "Gate":
        """Waits for the approval and takes its one attempt. Act on the result's `input`, then `report`."""
        with self._transport.withdrawing(self, keep=self._is_kept):
            return self._after(flows.claim(self, self._transport.patience))

    def report(self, state: Ending, summary: str | None = None) -> "Gate":
        return self._after(flows.report(self, state, summary, self._transport.patience))

    def withdraw(self, comment: str | None = None) -> "Gate":
        return self._after(flows.withdraw(self, comment, self._transport.patience))

    def _after(self, flow: Flow[GateState]) -> "Gate":
        return Gate(self._transport.run(flow).data, self._transport, self._is_kept)


@dataclass(frozen=True, repr=False)
class AsyncGate(GateState):
    """`Gate`, for async code."""

    _transport: Transport = field(compare=False)
    _is_kept: bool = field(compare=False)

    async def wait(self, timeout: float | None = None) -> "AsyncGate":
        async with self._transport.withdrawing_async(self, keep=self._is_kept):
            return await self._after(flows.wait(self, timeout, self._transport.patience))

    async def claim(self) -> "AsyncGate":
        async with self._transport.withdrawing_async(self, keep=self._is_kept):
            return await self._after(flows.claim(self, self._transport.patience))

    async def report(self, state: Ending, summary: str | None = None) -> "AsyncGate":
        return await self._after(flows.report(self, state, summary, self._transport.patience))

    async def withdraw(self, comment: str | None = None) -> "AsyncGate":
        return await self._after(flows.withdraw(self, comment, self._transport.patience))

    async def _after(self, flow: Flow[GateState]) -> "AsyncGate":
        return AsyncGate((await self._transport.run_async(flow)).data, self._transport, self._is_kept)


class Client:
    def __init__(self, url: str | None = None, token: str | None = None, *, patience: float = 30.0) -> None:
        """`patience` is for how many seconds a request is repeated while the server is down."""
        self._transport = Transport(url, token, patience)

    def gate(
        self,
        kind: str,
        *,
        title: Setting = None,
        context: Setting = None,
        key: Setting = None,
        subject: Setting = None,
        on_behalf_of: Setting = None,
        ttl: Setting = None,
        omit: Collection[str] = (),
        unknown_on: tuple[type[BaseException], ...] = (),
    ) -> Callable[[F], F]:
        """Has a function, sync or async, run only after approval, and with the approved values."""
        if not isinstance(kind, str):
            raise TypeError('Give the kind, as in @signoff.gate("drop-table").')
        if isinstance(key, str):
            raise TypeError(
                "key must be a function of the call's arguments, or only one call could ever run."
            )
        settings = dict(
            title=title, context=context, key=key, subject=subject, on_behalf_of=on_behalf_of, ttl=ttl
        )
        return Gating(self._transport, kind, settings, [omit] if isinstance(omit, str) else omit, unknown_on)


class Signoff(Client):
    def ask(self, kind: str, *, key: str | None = None, **details: Unpack[Details]) -> Gate:
        """Opens a gate, or finds the one that `key` opened before."""
        opened = self._transport.run(flows.ask({"kind": kind, **details}, key, self._transport.patience))
        return Gate(opened.data, self._transport, key is not None)

    def get(self, gate_id: str) -> Gate:
        return Gate(
            self._transport.run(flows.get(gate_id, self._transport.patience)).data, self._transport, True
        )


class AsyncSignoff(Client):
    """`Signoff`, for async code."""

    async def ask(self, kind: str, *, key: str | None = None, **details: Unpack[Details]) -> AsyncGate:
        opened = await self._transport.run_async(
            flows.ask({"kind": kind, **details}, key, self._transport.patience)
        )
        return AsyncGate(opened.data, self._transport, key is not None)

    async def get(self, gate_id: str) -> AsyncGate:
        found = await self._transport.run_async(flows.get(gate_id, self._transport.patience))
        return AsyncGate(found.data, self._transport, True)
