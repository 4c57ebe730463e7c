"""Asks real Hive for the answers to generated expressions.

    python3 testbed/expressions.py [--seed N] > tests/cases/expressions/answers.tsv

Each line of `tests/cases/expressions/forms.txt` is a pool of edge values (`name = a ; b`) or a form (`count form`)
whose `<name>` holes are drawn from the pools. Each line printed holds an expression, its type and its value, with bytes
escaped as HBase's shell does. Expressions that Hive refuses are left out.
"""

import argparse
import os
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import packages
from bed import HERE

FORMS = HERE.parent / "tests/cases/expressions/forms.txt"


def generate(forms: str, seed: int) -> list[str]:
    pools: dict[str, list[str]] = {}
    expressions: list[str] = []
    for line in forms.splitlines():
        if pool := re.fullmatch(r"(\w+) = (.*)", line):
            pools.setdefault(pool[1], []).extend(pool[2].split(" ; "))
        elif form := re.fullmatch(r"(\d+) (.*)", line):
            # A stream for each form, so that a new form leaves the other answers alone.
            expressions += _draw(form[2], int(form[1]), pools, random.Random(f"{seed} {form[2]}"))
    return list(dict.fromkeys(expressions))


def _draw(form: str, count: int, pools: dict[str, list[str]], stream: random.Random) -> list[str]:
    def fill(text: str) -> str:
        return re.sub(rf"<({'|'.join(pools)})>", lambda hole: fill(stream.choice(pools[hole[1]])), text)

    return list(dict.fromkeys(fill(form) for _ in range(count * 8)))[:count]


def ask_hive(expressions: list[str]) -> list[str]:
    jars = sorted(packages.jars("hive"), key=lambda jar: not jar.name.startswith("hive-exec"))
    with tempfile.TemporaryDirectory() as classes:
        class_path = packages.class_path(Path(classes), *jars)
        packages.run([packages.java8().with_name("javac"), "-proc:none", "-cp", class_path,
                      "-d", classes, HERE / "judges/Expressions.java"])
        done = subprocess.run(
            [packages.java8(), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx256m", "-Dfile.encoding=UTF-8",
             "-cp", class_path, "Expressions"],
            input="\n".join(expressions), env={**os.environ, "TZ": "UTC"}, cwd=classes, encoding="utf-8",
            errors="replace", capture_output=True, check=False, timeout=600)
    if done.returncode:
        sys.exit(done.stderr[-4000:])
    return [line.removeprefix("answer\t") for line in done.stdout.split("\n") if line.startswith("answer\t")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    expressions = generate(FORMS.read_text(encoding="utf-8"), parser.parse_args().seed)
    for expression, answer in zip(expressions, ask_hive(expressions), strict=True):
        if not answer.startswith("error\t"):
            print(expression, answer, sep="\t")


if __name__ == "__main__":
    main()
