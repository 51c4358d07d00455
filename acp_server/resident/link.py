"""The client's end of a socket that speaks JSON-RPC, a line for each message."""

import json
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from acp_server.errors import BatonError


class Link:
    """One request at a time. `request` and `reply` raise TimeoutError once `deadline` has passed."""

    def __init__(self, connection: socket.socket) -> None:
        self._socket, self._unread, self._asked = connection, bytearray(), 0
        self.on_notification: Callable[[str, Any], None] = lambda method, params: None
        self.deadline: float | None = None  # by `time.monotonic`

    def request(self, method: str, params: dict[str, Any]) -> Any:
        self._asked += 1
        self._send({"id": self._asked, "method": method, "params": params})
        return self.reply()

    def cancel(self) -> None:
        self._send({"method": "$/cancel_request", "params": {"requestId": self._asked}})

    def reply(self) -> Any:
        while True:
            message = json.loads(self._line())
            if "method" in message:
                self.on_notification(message["method"], message.get("params"))
            elif "error" in message:
                raise _failure(message["error"])
            else:
                return message["result"]

    def _send(self, message: dict[str, Any]) -> None:
        try:
            self._socket.sendall(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        except ConnectionError as error:
            raise _lost() from error

    def _line(self) -> bytearray:
        searched = 0
        while (end := self._unread.find(b"\n", searched)) < 0:
            searched = len(self._unread)
            self._socket.settimeout(self.deadline and max(self.deadline - time.monotonic(), 0.001))
            with suppress(ConnectionError):
                self._unread += self._socket.recv(2**18)
            if len(self._unread) == searched:
                raise _lost()
        line = self._unread[:end]
        del self._unread[: end + 1]
        return line


def _failure(error: dict[str, Any]) -> BatonError:
    match error.get("data"):
        case {"summary": summary, "reason": reason, "next": advice, "kind": kind}:
            return BatonError(summary, reason, advice, kind)
    return BatonError("The request was refused", error["message"], "correct that and try again")


def _lost() -> BatonError:
    advice = "see `baton gateway status`; the session is kept, and `baton sessions list` shows it"
    return BatonError("The turn was cut off", "the process that ran it closed the connection", advice)
