"""What a session or a turn has used."""

from msgspec import Struct

from acp_server.messages import Usage, dollars


class UsageView(Struct, frozen=True, rename="camel"):
    input_tokens: int
    output_tokens: int
    cached_tokens: int  # of the input
    cost: float | None  # in US dollars, where a price is known
    brief: str  # for a status line; empty until something is used
    text: str


def usage_view(usage: Usage) -> UsageView:
    total = usage.input + usage.output
    count = f"{total / 1e6:.1f}M" if total >= 999_500 else f"{total / 1e3:.0f}k" if total >= 1000 else total
    brief = dollars(usage.cost) if usage.cost else f"{count} tokens" if total else ""
    return UsageView(usage.input, usage.output, usage.cached, usage.cost, brief, str(usage) if total else "")
