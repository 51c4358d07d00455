from acp_server.cli.demo.project import TEST_COMMAND
from tests.support.model import call
from tests.support.sample_draft import without_sandbox


def test_with_no_model_it_says_so_and_tells_the_whole_story(world):
    world.forget_model()
    done = world.run("demo")
    assert (done.returncode, done.stderr) == (0, "")
    story = ("are scripted", "FAILED", f"✓ Ran on this text: {TEST_COMMAND}", "+    return amount - amount *")
    story += (
        "still fails",
        "❯ Accept all",
        "OK",
        "5 tool calls replayed",
        "↪ restored workspace dir",
        "subtracted as cents",
    )
    places = [done.stdout.index(part) for part in story]
    assert places == sorted(places) and not world.home.exists()


def test_with_no_overlay_the_review_comes_before_the_test(world):
    world.forget_model()
    done = world.run("demo", env=without_sandbox(world))
    assert (done.returncode, done.stderr) == (0, "")
    places = [
        done.stdout.index(part) for part in ("no overlay", "Not checked", "❯ Accept all", "Approved", "OK")
    ]
    assert places == sorted(places)


def test_it_uses_the_users_model_and_touches_nothing_else(world, model):
    marker = world.folder / "marker"
    fix = call("edit_file", path="prices.py", old_text="- discount_percent", new_text="* 3 // 4")
    model.script(
        call("shell", command=f"touch {marker}"), fix, call("shell", command=TEST_COMMAND), "Done.", "A slip."
    )
    done = world.run("demo")
    assert done.returncode == 0 and "uses your model" in done.stdout and "A slip." in done.stdout
    assert "OK" in model.last.all_results[-1] and not marker.exists()


def test_it_fails_if_the_model_does_not_fix_the_test(world, model):
    model.script("I give up.")
    done = world.run("demo")
    assert done.returncode == 1 and "✗ The test still fails" in done.stderr
