"""A rename and a broken caller with each real server, from its cold start."""

import pytest

from tests.support.acp import REJECT
from tests.support.model import call
from tests.tools.languages.projects import SHOPS, open_shop, told

pytestmark = [pytest.mark.real, pytest.mark.timeout(300)]


@pytest.mark.parametrize("server", SHOPS)
async def test_a_rename_is_whole_and_a_broken_caller_is_caught(model, world, launch, server):
    shop = open_shop(world, server)
    editor = await launch()
    session = await editor.new()

    news = await told(
        model, session, call("rename_symbol", path=shop.callers[0], symbol="total", to="amount")
    )
    for name, text in shop.files.items():
        wanted = text if name.startswith("other") else text.replace("total", "amount")
        assert world.read(name) == wanted, news
    assert world.sql("SELECT count(*) FROM approvals") == [(1,)]
    assert "leaves the word total on 2 lines" in news and "New errors" not in news

    news = await told(model, session, shop.break_callers())
    assert all(f"\n{name}:3: " in news for name in shop.callers), news
    assert "report" + shop.home[4:] + ":4" not in news, "that error is an old one"

    news = await told(model, session, call("lookup", what="references", path=shop.home, symbol="amount"))
    assert all(f"\n{name}:3: " in news for name in shop.callers) and "New errors" not in news
    assert world.git("status", "--porcelain", "--ignored").count("\n") == len(shop.files), "it left nothing"


@pytest.mark.parametrize("server", SHOPS)
async def test_the_same_holds_in_a_draft(model, world, launch, server):
    shop = open_shop(world, server)
    editor = await launch(answer=REJECT)  # which keeps the draft
    session = await editor.new(mode="draft")

    await told(model, session, call("rename_symbol", path=shop.home, symbol="total", to="amount"))
    news = await told(model, session, shop.break_callers())
    assert all(f"\n{name}:3: " in news for name in shop.callers), news
    assert f"Would add an error at {shop.callers[0]}:3: " in str(editor.questions[-1].call)

    other = await editor.new()
    news = await told(model, other, call("lookup", what="references", path=shop.home, symbol="total"))
    assert all(f"\n{name}:3: " in news for name in shop.callers), "it shares the server, but not the draft"
    assert all(world.read(name) == text for name, text in shop.files.items())

    await session.prompt("/accept")
    assert all(world.read(name) == shop.files[name].replace("total", "amount") for name in shop.callers)
