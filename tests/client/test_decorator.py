"""The decorator. Each behaviour of `Behaviours` is tried on a sync function and on an async one."""

import asyncio
import enum
import functools
import inspect
import os
import signal
import subprocess
import sys
import threading
from datetime import date

import httpx
import pydantic
import signoff_client
from case import PATIENCE, Case
from signoff_client import (
    AlreadyClaimed,
    Expired,
    NotApproved,
    Refused,
    Rejected,
    Signoff,
    SignoffError,
    Unreachable,
)


class Colour(enum.StrEnum):
    RED = "red"
    BLUE = "blue"


class Wall(pydantic.BaseModel):
    built: date


class Behaviours:
    def drop_table(self, signoff=None, raises=None, **settings):
        self.ran = []

        def drop_table(name: str, cascade: bool | None = False) -> str:
            """Drop a table that is no longer used.

            It cannot be brought back.
            """
            self.ran.append((name, cascade))
            if raises:
                raise raises
            return f"Dropped {name}"

        return self.gated((signoff or self.signoff).gate("drop-table", **settings), drop_table)

    def test_it_runs_once_with_the_edited_values_and_reports(self):
        drop_table = self.drop_table()
        self.meanwhile(self.approve, name="orders_old", cascade=True)

        self.assertEqual(drop_table("orders"), "Dropped orders_old")

        [gate] = self.gates()
        self.assertEqual(self.ran, [("orders_old", True)])
        said = [gate["title"], gate["context"], gate["state"]]
        self.assertEqual(said, ["drop_table", "Drop a table that is no longer used.", "succeeded"])

    def test_for_a_value_that_the_approver_removes_it_gets_its_default(self):
        drop_table = self.drop_table()
        self.meanwhile(self.approve, cascade=None)

        drop_table("orders", cascade=True)

        self.meanwhile(self.approve)
        drop_table("drafts", cascade=None)

        self.assertEqual(self.ran, [("orders", False), ("drafts", None)])

    def test_a_rejection_raises_with_its_comment(self):
        drop_table = self.drop_table()
        self.meanwhile(self.reject, "Still in use")

        with self.assertRaisesRegex(Rejected, "was rejected: Still in use") as raised:
            drop_table("orders")

        self.assertEqual((raised.exception.comment, self.ran), ("Still in use", []))
        self.assertIsInstance(raised.exception, NotApproved)

    def test_an_expiry_raises(self):
        self.assertRaises(Expired, self.drop_table(ttl="1s"), "orders")
        self.assertEqual(self.ran, [])

    def test_a_server_that_cannot_be_reached_raises(self):
        drop_table = self.drop_table(Signoff(self.url, self.token, patience=0.1))
        self.world.stop_server()

        self.assertRaises(Unreachable, drop_table, "orders")

        self.assertEqual(self.ran, [])
        self.world.start_server()

    def test_the_opening_and_the_wait_ride_out_restarts(self):
        drop_table = self.drop_table()
        self.world.stop_server()
        call = self.meanwhile(drop_table, "orders")
        self.world.start_server()
        self.gate_that_is("pending")
        self.world.stop_server()
        self.world.start_server()

        self.approve()

        self.assertEqual((call.result(PATIENCE), len(self.ran), len(self.gates())), ("Dropped orders", 1, 1))

    def test_replays_with_one_key_share_a_gate_and_only_one_runs(self):
        drop_table = self.drop_table(key=lambda call: f"run 7: {call['name']}")
        calls = [self.threads.submit(drop_table, "orders") for _ in range(4)]

        self.approve()

        errors = [type(call.exception(PATIENCE)) for call in calls]
        self.assertCountEqual(errors, [type(None)] + [AlreadyClaimed] * 3)
        self.assertRaises(AlreadyClaimed, drop_table, "orders")
        self.assertEqual((len(self.ran), len(self.gates())), (1, 1))

    def test_an_exception_is_raised_again_and_reported_without_its_message(self):
        wrapped = RuntimeError("password=hunter2")
        wrapped.__cause__ = ConnectionResetError()
        for number, (error, state) in enumerate(
            [
                (ValueError("password=hunter2"), "failed"),
                (TimeoutError(), "unknown"),
                (httpx.ReadError("broken"), "unknown"),
                (wrapped, "unknown"),
                (ExceptionGroup("some", [ValueError(), TimeoutError()]), "unknown"),
                (LookupError(), "unknown"),
                (SystemExit(), "unknown"),
            ]
        ):
            drop_table = self.drop_table(raises=error, unknown_on=(LookupError,))
            self.meanwhile(self.approve)

            with self.assertRaises(type(error)) as raised:
                drop_table(f"table_{number}")

            outcome = self.gates()[0]["outcome"]
            self.assertIs(raised.exception, error)
            self.assertEqual(
                (outcome["state"], outcome["summary"]), (state, f"drop_table raised {type(error).__name__}.")
            )

    def test_values_keep_their_types_and_what_changes_during_the_wait_does_not_run(self):
        def paint(connection, colour, *walls, **options):
            return connection, colour, walls, options

        paint = self.gated(self.signoff.gate("anything", omit=["connection"]), paint)
        connection, coats = object(), [1]
        call = self.meanwhile(paint, connection, Colour.RED, "north", "south", coats=coats)
        shown = self.gate_that_is("pending")["input"]
        coats.append(2)
        self.approve()

        self.assertEqual(shown, {"colour": "red", "walls": ["north", "south"], "coats": [1]})
        self.assertEqual(call.result(PATIENCE), (connection, Colour.RED, ("north", "south"), {"coats": [1]}))
        self.assertIs(call.result()[1], Colour.RED)

    def test_edited_values_keep_their_types_and_only_a_first_cls_is_left_out(self):
        def paint(self, colour, wall, cls, **more):
            return colour, wall, cls, more

        paint = self.gated(self.signoff.gate("paint"), paint)
        self.meanwhile(self.approve, colour="blue", wall={"built": "1999-01-02"}, cls=["b"], coats=3)

        colour, *rest = paint(object(), Colour.RED, Wall(built=date(2000, 1, 1)), ("a",))

        self.assertIs(colour, Colour.BLUE)
        self.assertEqual(rest, [Wall(built=date(1999, 1, 2)), ("b",), {"coats": 3}])

    def test_an_input_that_approvers_see_cannot_be_omitted(self):
        self.assertRaisesRegex(
            SignoffError, "does not take or omits", self.drop_table(omit=["cascade"]), "orders"
        )

    def test_a_mistake_is_named_and_opens_nothing(self):
        def refund(amount):
            raise AssertionError("it ran")

        for kind, amount, error, words in [
            ("anything", date.today(), TypeError, "amount cannot be shown as JSON"),
            ("anything", float("nan"), TypeError, "amount cannot be shown as JSON"),
            ("refund", 5, SignoffError, 'needs performer = "requester"'),
            ("refnud", 5, Refused, "There is no kind"),
            ("drop-table", 5, SignoffError, "does not take or omits"),
        ]:
            self.assertRaisesRegex(error, words, self.gated(self.signoff.gate(kind), refund), amount)
        self.assertEqual(self.gates(), [])


class Sync(Behaviours, Case):
    def gated(self, decorator, function):
        return decorator(function)

    def test_it_is_the_installed_wheel_with_its_types(self):
        folder = os.path.dirname(signoff_client.__file__)
        self.assertNotIn("clients/python", folder)
        self.assertTrue(os.path.exists(f"{folder}/py.typed"))

    def test_the_signature_and_docstring_are_kept(self):
        drop_table = self.drop_table()
        self.assertEqual(
            str(inspect.signature(drop_table)), "(name: str, cascade: bool | None = False) -> str"
        )
        self.assertIn("It cannot be brought back.", drop_table.__doc__)

    def test_what_could_not_work_is_refused_where_it_is_written(self):
        self.assertRaisesRegex(TypeError, "generator", self.signoff.gate("anything"), lambda: (yield))
        self.assertRaisesRegex(
            TypeError, "does not take", self.signoff.gate("anything", omit=["db"]), lambda: 1
        )
        self.assertRaisesRegex(TypeError, "only one call", self.signoff.gate, "anything", key="fixed")
        self.assertRaisesRegex(TypeError, "Give the kind", self.signoff.gate, lambda: 1)

    def test_work_that_is_returned_undone_is_no_success(self):
        async def migrate():
            raise AssertionError("it ran")

        self.meanwhile(self.approve)
        hidden = self.signoff.gate("anything")(functools.wraps(migrate)(lambda: migrate()))

        self.assertRaisesRegex(TypeError, "undone", hidden)
        self.assertEqual(self.gates()[0]["state"], "failed")

    def test_a_time_out_that_the_caller_is_handling_leaves_no_doubt(self):
        self.meanwhile(self.approve)
        try:
            raise TimeoutError
        except TimeoutError:
            self.assertRaises(ValueError, self.drop_table(raises=ValueError()), "orders")

        self.assertEqual(self.gates()[0]["state"], "failed")

    def test_ctrl_c_withdraws_the_gate_of_a_program_set_up_by_its_environment(self):
        program = """
import logging, signal, signoff_client
signal.signal(signal.SIGINT, signal.default_int_handler)
logging.basicConfig(level=logging.DEBUG)
signoff_client.Signoff().gate("anything")(lambda: print("ran"))()"""
        (token_file := self.world.folder / "token").write_text(f"\ufeff{self.token}\r\n")
        settings = os.environ | {"SIGNOFF_URL": f"{self.url}/", "SIGNOFF_TOKEN_FILE": str(token_file)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        running = subprocess.Popen([sys.executable, "-c", program], env=settings, **pipes)
        self.addCleanup(running.kill)
        # Its third request is the wait.
        sent = (line for line in running.stderr if "send_request_headers.complete" in line)
        for _ in range(3):
            next(sent)

        running.send_signal(signal.SIGINT)

        self.assertEqual(running.communicate(timeout=PATIENCE)[0], "")
        self.assertEqual(self.gates()[0]["state"], "withdrawn")


class Async(Behaviours, Case):
    def gated(self, decorator, function):
        @decorator
        @functools.wraps(function)
        async def coroutine(*args, **kwargs):
            return function(*args, **kwargs)

        return lambda *args, **kwargs: asyncio.run(coroutine(*args, **kwargs))

    async def test_cancelling_the_function_is_reported_as_unknown(self):
        has_started = threading.Event()

        @self.async_signoff.gate("anything")
        async def migrate():
            has_started.set()
            await asyncio.Future()

        call = asyncio.create_task(migrate())
        self.meanwhile(self.approve)
        await asyncio.to_thread(has_started.wait, PATIENCE)

        call.cancel()

        with self.assertRaises(asyncio.CancelledError):
            await call
        self.assertEqual(self.gates()[0]["state"], "unknown")
