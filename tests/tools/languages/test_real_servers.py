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


@pytest.mark.parametrize("server", ["ty", "basedpyright"])
async def test_modules_that_a_draft_adds_and_deletes(model, world, launch, server):
    shop = open_shop(world, server)
    world.write("fees/.env", "KEY=1\n")  # the sandbox mounts over it, which pins its folder
    editor = await launch(answer=REJECT)
    session, other = await editor.new(mode="draft"), await editor.new(mode="draft")
    rate, fee = "def rate() -> int:\n    return 1\n", "def fee() -> int:\n    return 2\n"
    bill = "from tax.rates import rate\nfrom fees.flat import fee\n\ndue = rate() + fee()\n"

    news = await told(
        model,
        session,
        call("write_file", path="tax/rates.py", content=rate),
        call("write_file", path="fees/flat.py", content=fee),
        call("write_file", path="bill.py", content=bill),
    )
    assert "New errors" not in news, news
    news = await told(model, session, call("rename_symbol", path="tax/rates.py", symbol="rate", to="share"))
    assert "leaves the word" not in news and "New errors" not in news, news

    news = await told(
        model,
        other,
        call("write_file", path="tip.py", content=rate),
        call("write_file", path="guess.py", content="import tip\nimport tax.rates\nimport fees.flat\n"),
    )
    assert "\nguess.py:2: " in news and "\nguess.py:3: " in news, "those are in another session's draft"
    assert "guess.py:1" not in news

    news = await told(
        model, session, call("edit_file", path="fees/flat.py", old_text="()", new_text="(n: int)")
    )
    assert "\nbill.py:4: " in news, news
    news = await told(model, session, call("delete_file", path="cart.py"))
    assert "\nreport.py:1: " in news, news
    news = await told(model, other, call("lookup", what="diagnostics", path="till.py"))
    assert "error:" not in news, "its draft still has the module"
    assert world.read("cart.py") == shop.files["cart.py"]
    assert not {"tax", "flat.py", "bill.py"} & {*world.git("ls-files", "-o").replace("/", "\n").split()}

    await session.prompt("/accept")
    assert world.read("bill.py") == bill.replace("rate\n", "share\n").replace("rate()", "share()")
    news = await told(model, other, call("lookup", what="diagnostics", path="guess.py"))
    assert "error:" not in news, "the modules are on the disk now"


async def test_a_waiting_module_is_imported_and_a_killed_batons_folders_go(model, world, launch, tmp_path):
    open_shop(world)
    (temporary := tmp_path / "temporary").mkdir()
    world.env["TMPDIR"] = str(temporary)
    editor = await launch(answer=REJECT)
    await told(
        model,
        await editor.new(),
        call("write_file", path="tax.py", content="def rate() -> int:\n    return 1\n"),
        call("write_file", path="bill.py", content="import tax\n\ntax.rate(9)\n"),
    )
    assert "Would add an error at bill.py:3: " in str(editor.questions[-1].call)
    (left,) = temporary.glob("baton-language-*")
    editor.process.kill()
    await editor.process.wait()

    session = await (await launch()).new()
    await told(model, session, call("lookup", what="diagnostics", path="till.py"))
    (own,) = temporary.glob("baton-language-*")
    assert own != left
