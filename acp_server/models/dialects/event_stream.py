"""AWS's binary event stream, which Bedrock sends in place of server-sent events.

botocore can read it too, but a Bedrock API key must work without that library.
"""

import re
import struct
import zlib
from collections.abc import Iterator

from acp_server.models import stream
from acp_server.models.failures import ErrorEvent

_PRELUDE = struct.Struct(">III")  # the lengths of the frame and of its headers, and a checksum of those two
_CHECKSUM = 4
# A header's name, the code for text, two bytes of length, and the name of the event.
_KIND = rb"(?s):(?:event|exception)-type\x07\x00(.)"


class Frames(stream.Events):
    """Gives each frame as a JSON object, with the event's name as its one key."""

    def __init__(self) -> None:
        super().__init__()
        self._unread = bytearray()

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        self._unread += chunk
        self._total += len(chunk)
        while len(self._unread) >= _PRELUDE.size:
            size, header_size, checksum = _PRELUDE.unpack_from(self._unread)
            if checksum != zlib.crc32(self._unread[:8]):
                raise ErrorEvent({"message": "its reply is not an event stream; check the base URL"})
            if size > stream.MAX_EVENT_BYTES or self._total > stream.MAX_STREAM_BYTES:
                raise stream.too_large()
            if len(self._unread) < size:
                return
            frame = bytes(self._unread[: max(size, _PRELUDE.size)])
            del self._unread[: len(frame)]
            yield _event(frame, _PRELUDE.size + header_size)

    def finish(self) -> Iterator[bytes]:
        return iter(())


def _event(frame: bytes, payload_start: int) -> bytes:
    if zlib.crc32(frame[:-_CHECKSUM]) != int.from_bytes(frame[-_CHECKSUM:]):
        raise ErrorEvent({"type": "server_error", "message": "a part of the reply was damaged on its way"})
    headers = frame[_PRELUDE.size : payload_start]
    if not (found := re.search(_KIND, headers)):  # an error that has only headers
        words = b" ".join(re.findall(rb"[ -~]{2,}", headers)).decode()
        raise ErrorEvent({"type": "server_error", "message": words})
    kind = headers[found.end() : found.end() + ord(found[1])]
    return b'{"%b":%b}' % (kind, frame[payload_start:-_CHECKSUM] or b"{}")
