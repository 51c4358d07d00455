"""Programs under Wine that pass their work to the host's, on the same files.

Neither git nor tools such as `cat` are to be had for Windows here. And tests set the scene with scripts that need a
bash that can fork; Baton's own commands go to the bash for Windows, and not to that one.

Wine can start a host program, but cannot wait for it or give it a pipe. So all goes through files.
"""

import _winapi
import os
import shlex
import sys
import time


def on_host(word):
    if word.lower() == "nul":
        return "/dev/null"
    return word[2:].replace("\\", "/") if word[:2].upper() == "Z:" else word


def main():
    program = os.path.basename(sys.argv[0]).removesuffix(".exe")
    stem = os.path.join(os.environ["TEMP"], f"{program}-{os.urandom(8).hex()}")
    files = {name: f"{stem}.{name}" for name in ("sh", "in", "out", "err", "code", "done")}
    at = {name: shlex.quote(on_host(path)) for name, path in files.items()}
    settings = [f"{k}={on_host(v)}" for k, v in os.environ.items() if k == "HOME" or k.startswith("GIT_")]
    command = shlex.join(
        ["env", "-i", "PATH=/usr/local/bin:/usr/bin:/bin", *settings, program, *map(on_host, sys.argv[1:])]
    )
    script = f"""PATH=/usr/bin:/bin; cd {shlex.quote(on_host(os.getcwd()))}
    {command} <{at["in"]} >{at["out"]} 2>{at["err"]}; echo $? >{at["code"]}; : >{at["done"]}"""
    reads_input = any(word.startswith(("--stdin", "--batch")) for word in sys.argv)
    for name, data in (("sh", script.encode()), ("in", sys.stdin.buffer.read() if reads_input else b"")):
        with open(files[name], "wb") as file:
            file.write(data)
    line = f'sh "{on_host(files["sh"])}"'
    _winapi.CreateProcess(r"Z:\bin\sh", line, None, None, False, 0, None, None, None)
    while not os.path.exists(files["done"]):
        time.sleep(0.005)
    left = {}
    for name, path in files.items():
        with open(path, "rb") as file:
            left[name] = file.read()
        os.unlink(path)
    sys.stdout.buffer.write(left["out"])
    sys.stderr.buffer.write(left["err"])
    return int(left["code"])
