"""A prompt that is piped in."""

from acp_server.errors import BatonError
from acp_server.text import decode

LONGEST_PROMPT = 8 * 2**20  # bytes; read one more, so that a longer one is noticed


def prompt_text(data: bytes) -> str:
    advice = "save it in the workspace and name the file in the prompt"
    if len(data) > LONGEST_PROMPT:
        raise BatonError("The prompt is too long", f"the limit is {LONGEST_PROMPT:,} bytes", advice, "usage")
    try:
        return decode(data).text
    except UnicodeError as error:
        raise BatonError("The prompt is not text", str(error), advice, "usage") from error
