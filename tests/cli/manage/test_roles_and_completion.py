import pytest

from tests.cli.manage.seeding import ok, refused, report
from tests.support.world import BATON


def test_options_alone_mean_list(world):
    for command in ("sessions", "approvals", "grants", "roles"):
        assert ok(world.run(command, "--json")) == ok(world.run(command, "list", "--json"))


def test_roles_are_listed_and_a_broken_one_is_named(world):
    world.write(
        world.home / "roles/Docs.toml", '\ufeffprompt = "Write."\r\n[commands]\r\n"git push" = "deny"\r\n'
    )
    assert report(world, "roles", "show", "docs")["commands"] == {"git push": "deny"}
    assert "Write." in ok(world.run("roles", "show", "docs"))
    assert "reviewer" in refused(world.run("roles", "show", "nobody"))
    world.write(world.home / "roles/bad.toml", 'promt = "x"')
    done = world.run("roles")
    assert done.returncode == 1 and "docs" in done.stdout and "reviewer" in done.stdout
    assert "bad.toml" in done.stderr and "`prompt`" in done.stderr


def test_bash_completes_commands_options_values_and_paths(world):
    world.write("backup.jsonl", "")
    script = world.write("completion.bash", ok(world.run("completion", "bash")))

    def completions(typed):
        program = """source "$0"; COMP_LINE="baton $1"; COMP_POINT=${#COMP_LINE}
            $(complete -p baton | awk '{print $(NF-1)}') "$2"; echo "${COMPREPLY[@]}" """
        return sorted(world.execute("bash", "-c", program, script, typed, BATON).stdout.split())

    assert completions("se") == ["sessions", "setup"]
    assert completions("--res") == ["--resume"]
    assert completions("sessions p") == ["pin", "prune"]
    assert completions("approvals accept --al") == ["--always"]
    assert completions("sessions list --source te") == ["telegram"]
    assert completions("sessions import ba") == ["backup.jsonl"]
    assert completions("--in ba") == completions("--model ba") == []


@pytest.mark.parametrize(
    ("shell", "start"), [("zsh", "#compdef baton"), ("fish", "complete --command baton")]
)
def test_other_shells_get_a_script_that_asks_the_same_command(world, shell, start):
    script = ok(world.run("completion", shell))
    assert start in script and "_ARGCOMPLETE" in script
