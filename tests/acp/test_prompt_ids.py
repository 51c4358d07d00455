"""A client may name its prompts."""

import pytest
from acp import RequestError


async def test_a_prompt_keeps_its_id_and_is_never_run_twice(world, model, editor):
    model.script("Once.")
    session = await editor.new()
    await session.prompt("Hello", promptId="0123456789ab")
    for name, complaint in (("0123456789ab", "already sent"), ("../elsewhere", "promptId")):
        with pytest.raises(RequestError) as refused:
            await session.prompt("Hello", promptId=name)
        assert complaint in f"{refused.value} {refused.value.data}"
