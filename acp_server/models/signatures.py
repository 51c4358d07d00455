"""What becomes of signed reasoning when the conversation before it is changed.

From version 5 on, Claude's signature covers all that came before it, and Anthropic refuses the request unless every
thinking block after a change is left out. Gemini's signatures and OpenAI's encrypted reasoning cover only their own
reply, and both want them back within a turn. So do earlier versions of Claude.
"""

import re

from msgspec.structs import replace

from acp_server.messages import Message, Reply

_COVERS_HISTORY = r"^anthropic |claude"
_EARLIER_CLAUDE = r"claude-(3|[a-z]+-4)"


def after_history_changed(message: Message) -> Message:
    if not isinstance(message, Reply) or message.native is None:
        return message
    stale = re.search(_COVERS_HISTORY, message.issuer) and not re.search(_EARLIER_CLAUDE, message.issuer)
    return replace(message, native=None) if stale else message
