"""A call's arguments as a gate's input, and the approved input as arguments again."""

import copy
import enum
import inspect
import json
from collections.abc import Collection
from typing import Any

from ._state import Json


class Arguments:
    def __init__(self, bound: inspect.BoundArguments, omit: Collection[str]) -> None:
        bound.apply_defaults()
        self.bound, self.parameters = bound, bound.signature.parameters
        receiver = [name for name in list(self.parameters)[:1] if name in ("self", "cls")]
        shown = {name: value for name, value in bound.arguments.items() if name not in (*receiver, *omit)}
        self.keywords = next(
            (it for it in shown if self.parameters[it].kind is inspect.Parameter.VAR_KEYWORD), None
        )
        more = shown.pop(self.keywords) if self.keywords else {}
        if clashes := sorted(set(more) & set(self.parameters) - {self.keywords}):
            raise TypeError(f"{clashes} would name two arguments at once.")
        self.input = {name: as_json(name, value) for name, value in (shown | more).items()}
        # Or a list that changed during the wait would run unapproved.
        self.proposed: Json = copy.deepcopy(shown | more)

    def takes(self, name: str) -> bool:
        return name in self.proposed or (self.keywords is not None and name not in self.parameters)

    def approved(self, final: Json) -> inspect.BoundArguments:
        values = {name: self.restored(name, value) for name, value in final.items()}
        # The server leaves out a null, which is no edit.
        values |= {name: None for name, value in self.input.items() if value is None and name not in final}
        for name in self.proposed.keys() & self.parameters.keys() - {self.keywords}:
            default = self.parameters[name].default
            self.bound.arguments[name] = values.pop(
                name, None if default is inspect.Parameter.empty else default
            )
        if self.keywords:
            self.bound.arguments[self.keywords] = values
        elif values:
            raise TypeError(f"The approval has {sorted(values)}, which the function does not take.")
        return self.bound

    def restored(self, name: str, approved: Any) -> Any:
        proposed = self.proposed.get(name)
        if json.dumps(approved, sort_keys=True) == json.dumps(self.input.get(name), sort_keys=True):
            return proposed
        if isinstance(proposed, enum.Enum):
            return type(proposed)(approved)
        if is_a_model(proposed):
            return type(proposed).model_validate(approved)  # type: ignore[union-attr]
        return tuple(approved) if isinstance(proposed, tuple) and isinstance(approved, list) else approved


def is_a_model(value: object) -> bool:
    """Of Pydantic, which agent frameworks use for an argument that has fields."""
    return hasattr(type(value), "model_validate")


def as_json(name: str, value: object) -> Any:
    def plain(part: Any) -> Any:
        if isinstance(part, enum.Enum):
            return part.value
        if is_a_model(part):
            return part.model_dump(mode="json", by_alias=True)
        raise TypeError(f"it holds a {type(part).__name__}")

    try:
        return json.loads(json.dumps(value, allow_nan=False, default=plain))
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} cannot be shown as JSON: {error}. Take it as text or numbers.") from None
