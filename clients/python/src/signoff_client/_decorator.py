"""A function behind a gate: ask, wait, claim, call it with the approved values, and report."""

import functools
import inspect
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar, cast

import httpx

from . import _flows as flows
from ._arguments import Arguments
from ._errors import SignoffError
from ._flows import Flow
from ._state import GateState, Json
from ._transport import PATIENCE_WHEN_INTERRUPTED, Transport

F = TypeVar("F", bound=Callable[..., Any])
Setting = str | Callable[[Mapping[str, Any]], str | None] | None
"""Text, or a function that makes it from the call's arguments by name."""

LEAVE_IN_DOUBT = (TimeoutError, ConnectionError, httpx.TransportError, subprocess.TimeoutExpired)
# A report that is given up on loses an outcome.
LEAST_PATIENCE_FOR_A_REPORT = 60.0


@dataclass(frozen=True)
class Gating:
    transport: Transport
    kind: str
    settings: dict[str, Setting]
    omit: Collection[str]
    unknown_on: tuple[type[BaseException], ...]

    def __call__(self, function: F) -> F:
        signature = inspect.signature(function)
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("A generator cannot be gated, since it does its work after it returns.")
        if strays := sorted(set(self.omit) - set(signature.parameters)):
            raise TypeError(f"omit names {strays}, which {function.__name__} does not take.")
        transport = self.transport

        def gated(*args: Any, **kwargs: Any) -> Any:
            call = Call(self, function, signature.bind(*args, **kwargs))
            gate = transport.run(call.ask())
            with transport.withdrawing(gate, keep=call.key is not None):
                claimed = transport.run(flows.claim(gate, transport.patience))
            try:
                result = finished(call.make(claimed))
            except BaseException as error:
                transport.tell(*call.report(claimed, error))
                raise
            transport.tell(*call.report(claimed, None))
            return result

        async def gated_async(*args: Any, **kwargs: Any) -> Any:
            call = Call(self, function, signature.bind(*args, **kwargs))
            gate = await transport.run_async(call.ask())
            async with transport.withdrawing_async(gate, keep=call.key is not None):
                claimed = await transport.run_async(flows.claim(gate, transport.patience))
            try:
                result = await call.make(claimed)
            except BaseException as error:
                await transport.tell_async(*call.report(claimed, error))
                raise
            await transport.tell_async(*call.report(claimed, None))
            return result

        wrapper = gated_async if inspect.iscoroutinefunction(function) else gated
        return cast(F, functools.wraps(function)(wrapper))


class Call:
    def __init__(self, gating: Gating, function: Callable[..., Any], bound: inspect.BoundArguments) -> None:
        self.gating, self.function, self.arguments = gating, function, Arguments(bound, gating.omit)
        # What the caller is already handling says nothing about this call.
        self.handled_before = sys.exception()
        made = {name: it(bound.arguments) if callable(it) else it for name, it in gating.settings.items()}
        self.key, self.details = made.pop("key"), made

    def ask(self) -> Flow[GateState]:
        name, patience = self.gating.kind, self.gating.transport.patience
        kind = yield from flows.kind(name, patience)
        # It is for the opening to say why a kind is not there.
        if kind:
            self.check_fit(kind)
        usual = {
            "title": None if kind and kind["title_optional"] else self.function.__name__,
            "context": (inspect.getdoc(self.function) or f"A call of {self.function.__name__}.").split(
                "\n\n"
            )[0],
        }
        body = usual | {name: value for name, value in self.details.items() if value}
        return (
            yield from flows.ask(body | {"kind": name, "input": self.arguments.input}, self.key, patience)
        )

    def check_fit(self, kind: Json) -> None:
        if kind["performer"] != "requester":
            raise SignoffError(f'To gate a function, the kind {kind["name"]} needs performer = "requester".')
        if unused := [
            it for it in kind["input_schema"].get("properties", {}) if not self.arguments.takes(it)
        ]:
            problem = f"approvers would see {unused}, which {self.function.__name__} does not take or omits"
            raise SignoffError(f"The kind {kind['name']} does not fit: {problem}.")

    def make(self, claimed: GateState) -> Any:
        bound = self.arguments.approved(claimed.input)
        return self.function(*bound.args, **bound.kwargs)

    def report(self, claimed: GateState, error: BaseException | None) -> tuple[Flow[GateState], str]:
        name, patience = (
            self.function.__name__,
            max(self.gating.transport.patience, LEAST_PATIENCE_FOR_A_REPORT),
        )
        what = f"the outcome of {claimed.id}"
        if error is None:
            return flows.report(claimed, "succeeded", f"{name} returned.", patience), what
        # The summary goes to a channel, and an exception's message may hold a secret.
        summary = f"{name} raised {type(error).__name__}."
        if not isinstance(error, Exception):
            return flows.report(claimed, "unknown", summary, PATIENCE_WHEN_INTERRUPTED), what
        doubts = LEAVE_IN_DOUBT + self.gating.unknown_on
        is_in_doubt = any(
            isinstance(cause, doubts) for cause in causes(error, {id(self.handled_before)} - {id(error)})
        )
        return flows.report(claimed, "unknown" if is_in_doubt else "failed", summary, patience), what


def finished(result: Any) -> Any:
    """Another decorator may hide that a function does its work only after it returns."""
    if inspect.iscoroutine(result) or inspect.isgenerator(result):
        result.close()
        raise TypeError("It returned its work undone. Put @signoff.gate directly on the async function.")
    return result


def causes(error: BaseException | None, seen: set[int]) -> Iterator[BaseException]:
    """Libraries wrap a time-out in errors of their own."""
    if error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
        for cause in (error.__cause__, error.__context__, *members):
            yield from causes(cause, seen)
