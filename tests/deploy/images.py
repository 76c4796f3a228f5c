"""Runs a Dockerfile's install steps without Docker, in a folder that stands for the image's root."""

import re
import shlex
import shutil
import string
import sys
from pathlib import Path

from tests.deploy.tools import DEPLOY, run
from tests.fixtures.data import ROOT

# They change only how fast an image starts, and would make each test copy and compile torch.
SLOW = {"UV_COMPILE_BYTECODE", "UV_LINK_MODE"}


def stages(name):
    """Each stage's instructions, as (verb, rest)."""
    lines = (DEPLOY / f"Dockerfile.{name}").read_text().replace("\\\n", "").splitlines()
    found = []
    for verb, rest in (line.split(" ", 1) for line in lines if line and not line.startswith("#")):
        found += [[]] if verb == "FROM" else []
        found[-1].append((verb, rest))
    return found


def assignments(text, env):
    pairs = (pair.split("=", 1) for pair in shlex.split(text))
    return {name: string.Template(value).substitute(env) for name, value in pairs}


def sent_to_docker():
    return [line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")]


class Image:
    def __init__(self, name, root, **arguments):
        self.root = root
        self.venv = root / "opt/tagstream"
        build, final = stages(name)
        # The base image: a bare Python, and the system's programs.
        (root / "bin").mkdir()
        (root / "bin/python").symlink_to(Path(sys._base_executable).resolve())
        base = {"PATH": f"{root / 'bin'}:/usr/bin:/bin"}
        self._build(build, dict(base), arguments)
        assert ("COPY", "--from=build /opt/tagstream /opt/tagstream") in final
        self.env = dict(base)
        for verb, rest in final:
            if verb == "ENV":
                self.env |= assignments(self._rooted(rest), self.env)
        self.final = dict(final)

    def _rooted(self, text):
        return re.sub(r"(?<![\w.])/(opt|src)\b", rf"{self.root}/\1", text)

    def _build(self, steps, env, arguments):
        folder = self.root
        for verb, rest in steps[1:]:
            rest = self._rooted(rest)
            if verb == "ARG":
                env |= {name: arguments.get(name, value) for name, value in assignments(rest, env).items()}
            elif verb == "ENV":
                env |= {name: value for name, value in assignments(rest, env).items() if name not in SLOW}
            elif verb == "WORKDIR":
                (folder := Path(rest)).mkdir()
            elif verb == "COPY":
                *sources, target = rest.split()
                for source in sources:
                    assert source in sent_to_docker()
                    if (ROOT / source).is_dir():
                        shutil.copytree(ROOT / source, folder / target, ignore=shutil.ignore_patterns("__pycache__"))
                    else:
                        shutil.copy(ROOT / source, folder / target)
            else:
                assert verb == "RUN"
                # The machine's own uv cache stands in for the mounted one.
                run("sh", "-c", re.sub(r"^--mount=\S+ ", "", rest), env=env, cwd=folder)
        # Nothing but the environment reaches the final stage.
        shutil.rmtree(folder)
        shutil.rmtree(self.root / "opt/uv")


def installed(venv):
    return {path.name.split("-")[0].lower() for path in venv.glob("lib/*/site-packages/*.dist-info")}
