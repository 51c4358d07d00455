"""What the user and the model are told of a draft is true, and enough to judge it."""

from tests.cli.manage.seeding import ok
from tests.support.drafts import FIRST, LAST, READ, offered, told
from tests.support.steps import edit, read, shell, turn


def shown(world):
    return ok(world.run("approvals", "show", offered(world)["id"]))


async def test_looking_at_files_is_no_check_and_crowds_out_no_failure(session, world):
    looks = [shell(line) for line in ("cat a.py", "sed -n 1,3p a.py | nl", "git add -A", "grep -n last a.py")]
    await turn(session, READ, FIRST, *looks)
    assert "Not checked: no test or build" in shown(world)
    await turn(session, shell("sh -c 'exit 3'"), *(shell(f"test {number}") for number in range(6)))
    assert "✗ Ran on this text: sh -c 'exit 3'" in shown(world)
    await turn(session, LAST, *looks)
    assert "Not checked: the text has changed since test 5" in shown(world)


async def test_a_text_file_whose_form_changes_too_is_shown_as_a_diff(session, world):
    world.path("c.py").write_bytes(b"\xef\xbb\xbfone = 1\r\ntwo = 2\r\n")
    await turn(session, shell("printf 'one = 1\\ntwo = 3\\n' > c.py; ln -s ../elsewhere l; chmod 700 b.py"))
    words = ("utf-8 with a BOM, CRLF → utf-8, LF", "a new link, leading to ../elsewhere", "→ 700")
    assert all(part in shown(world) for part in (*words, "-two = 2\n+two = 3"))
    question = session.editor.questions[-1]
    (diff,) = question.diffs
    assert (diff["oldText"], diff["newText"]) == ("one = 1\ntwo = 2\n", "one = 1\ntwo = 3\n")
    assert all(part in str(question.call["content"]) for part in words)


async def test_that_diff_hides_secrets_from_a_shell(session, world):
    world.write(".env", "API_TOKEN=abcdef0123456789xyz\n")
    world.path("c.py").write_bytes(b"token = 'abcdef0123456789xyz'\r\ntwo = 2\r\n")
    await turn(session, shell("tr -d '\\r' < c.py | sed s/two/three/ > d; mv d c.py"))
    assert "+three = 2" in shown(world) and "abcdef" not in shown(world)


async def test_one_reason_for_rejecting_all_is_told_once(session, world):
    await turn(session, READ, FIRST + LAST, shell("echo new > c.py"))
    await session.prompt("/reject too much")
    heard = await told(session)
    assert heard.count("too much") == heard.count("a.py") == heard.count("c.py") == 1


async def test_the_model_hears_what_the_sandbox_stopped_even_if_the_exit_code_hides_it(session, world):
    world.write("notes.txt", "ENOTFOUND\n")
    assert "Nothing was stashed" in await told(session, READ, FIRST, shell("git stash -q; test 1"))
    assert ".git is read-only" in await told(session, shell("git add -A 2>&1 | tail -3"))
    assert "sandbox" not in await told(session, shell("cat notes.txt | head; git stash list"))


async def test_a_character_that_the_encoding_lacks_is_named(session, world):
    world.path("c.txt").write_bytes("Un café à côté, déjà fermé\n".encode("latin-1"))
    assert "has no '→'" in await told(session, read("c.txt"), edit("c.txt", "Un", "→ Un"))


async def test_an_earlier_drafts_ignored_files_do_not_hide_the_users(session, world):
    world.write(".git/info/exclude", "deps/\n")
    world.write("deps/lib", "installed\n")
    world.write("build/app", "old\n")
    await turn(session, READ, FIRST, shell("sh -c 'echo drafted | tee build/app build/cache; rm -r deps'"))
    await session.prompt("/accept")
    world.write("build/app", "rebuilt\n")
    heard = await told(session, read("build/app"), shell("cat deps/lib build/app build/cache"))
    assert "1\trebuilt" in heard and "installed\nrebuilt\ndrafted" in heard


async def test_a_check_that_also_edits_is_named_as_such(session, world):
    await turn(session, shell("sed -i s/1/2/ b.py && python3 b.py"))
    assert "python3 b.py changed the text as it ran (exit 0)" in shown(world)
