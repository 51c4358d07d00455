"""grep, glob and `@` completion find all that they should, and name what they skip, with old and new ripgrep."""

import os

import pytest

from tests.support import parts
from tests.support.model import Step, call


@pytest.fixture(params=parts.OTHER_VERSIONS)
async def editor(request, launch, world):
    return await launch(env={"PATH": f"{parts.conda_programs(request.param)}{os.pathsep}{world.env['PATH']}"})


def grep(pattern="needle", **more):
    return call("grep", pattern=pattern, **more)


def glob(pattern, **more):
    return call("glob", pattern=pattern, **more)


async def told(editor, *calls, root=None):
    editor.world.model.script(sum(calls, Step()), "Done.")
    await (await editor.new(root)).prompt("Go")
    return editor.world.model.last.results


def files(result):
    return {
        line.partition(":")[0] for line in result.splitlines() if not line.startswith(("[Skipped", "No "))
    }


async def test_ignore_files_reach_only_as_far_as_in_git(editor, world):
    world.write(world.folder / ".gitignore", "*\n")
    world.write(world.folder / ".ignore", "*.rs\n")
    module = world.repository("project/module")
    for name in ("src/a.rs", "build/kept.py", "module/lib/b.py", "module/c.log", "module/gen/d.py"):
        world.write(name, "needle\n")
    world.git("add", ".", cwd=module)
    world.git("commit", "-qm", "Work", cwd=module)
    world.commit()
    world.write(".gitignore", "build/\nlib/\n*.log\n")
    world.write("module/.gitignore", "gen/\n")
    for name in ("build/made.py", "run.log", "module/lib/new.py"):
        world.write(name, "needle\n")
    expected = {
        "src/a.rs",
        "build/kept.py",
        "module/c.log",
        "module/gen/d.py",
        "module/lib/b.py",
        "module/lib/new.py",
    }
    *results, below, everything = await told(
        editor, grep(), glob("*.{py,rs,log}"), grep(path="src"), grep(include_ignored=True)
    )
    assert [files(result) for result in results] == [expected] * 2
    assert all("ignored (set include_ignored): build/, run.log" in result for result in results)
    assert files(below) == {"src/a.rs"} and files(everything) == expected | {"build/made.py", "run.log"}
    suggested = await editor.request("_baton/files", cwd=str(world.root), query="kept")
    assert "build/kept.py" in str(suggested)

    world.git("add", "-f", "run.log")
    world.write("src/deep/er/e.py", "needle\n")
    for result in await told(editor, grep(), glob("*.{py,rs,log}")):
        assert files(result) == expected | {"run.log", "src/deep/er/e.py"}

    plain = world.write(world.folder / "plain/f.py", "needle\n").parent
    assert list(map(files, await told(editor, grep(), glob("*"), root=plain))) == [{"f.py"}] * 2


async def test_links_are_followed_within_the_root_only(editor, world):
    world.write("shared/a.py", "needle\n")
    world.write("store/big.py", "needle\n")
    world.write(".env", "needle=hunter2\n")
    world.write(".gitignore", "node_modules/\nstore/\n")
    outside = world.write(world.folder / "outside/b.py", "needle private\n").parent
    links = {"app/lib": "../shared", "app/one.txt": "../shared/a.py", "app/loop": ".", "app/out": outside}
    links |= {"app/settings": "../.env", "shared/back": "../app", "node_modules/big": "../store"}
    for link, target in links.items():
        world.path(link).parent.mkdir(exist_ok=True)
        world.path(link).symlink_to(target)
    whole, below, by_name, listed = results = await told(
        editor, grep(), grep(path="app", glob="*.py"), grep(glob="app/*.txt"), glob("app/**/*.py")
    )
    assert files(whole) == {"shared/a.py"} and files(by_name) == {"app/one.txt"}
    assert files(below) == files(listed) == {"app/lib/a.py"}
    assert all(
        "app/out" in result and "private" not in result and "hunter2" not in result for result in results
    )
    assert "secrets: .env, app/settings" in whole


async def test_globs_mean_what_people_mean(editor, world):
    page, readme, code, odd = names = "app/[id]/page.tsx", "README.md", "src/a.py", "{{name}}/a, b.txt"
    for name in names:
        world.write(name, "needle\n")
    cases = {
        "app/[id]/*.tsx": {page},
        "app/[id]/*.[jt]sx": {page},
        "app/[id]/*.{ts,tsx}": {page},
        "!*.md": {page, code, odd},
        "!src/*.py": {page, readme, odd},
        "*.py,*.md": {code, readme},
        "*.{py,md}, !src": {readme},
        "src/": {code},
        "./*.md": {readme},
        f"{world.root}/src/*": {code},
        "{{name}}/*.txt": {odd},
        "a, b.txt": {odd},
    }
    for tool in (glob, lambda pattern: grep(glob=pattern)):
        results = await told(editor, *map(tool, cases))
        assert dict(zip(cases, map(files, results), strict=True)) == cases
    assert "leads out" in (await told(editor, glob("../*")))[0]


async def test_text_is_found_as_read_file_shows_it_and_the_rest_is_named(editor, world):
    french = "Le café était fermé, déjà, à côté de la forêt.\n" * 5
    world.write("latin.txt", french.encode("cp1252"))
    world.write("plain.txt", french)
    world.write("two\nlines.txt", "oddly named\n")
    world.write("wide.txt", "a wide needle\n".encode("utf-32"))
    world.write("image.bin", bytes(64) + b"needle")
    world.write(".env", "TOKEN=hunter2\n")
    accent, wide, one, odd, hit, miss = await told(
        editor,
        grep("café"),
        grep(),
        grep("caf. ", path="latin.txt"),
        grep("oddly"),
        grep("hunter2"),
        grep("hunter3"),
    )
    assert files(accent) == {"latin.txt", "plain.txt"} and "latin.txt:5:Le café était" in accent
    assert wide.startswith("wide.txt:1:a wide needle\n") and "binary: image.bin" in wide
    assert files(one) == {"latin.txt"} and odd.startswith("two\nlines.txt:1:")
    assert hit == miss == "No matches.\n[Skipped secrets: .env; binary: image.bin]"
