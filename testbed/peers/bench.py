"""Runs and times the peers and skep against one testbed, and checks their answers."""

import gzip
import os
import re
import resource
import shlex
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import packages
from bed import Bed

HERE = Path(__file__).resolve().parent
TESTBED = HERE.parent / "testbed"
INSERT = "INSERT INTO TABLE pc SELECT concat_ws('/', project, page, hour), views, bytes FROM raw;"


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def numbers(count: int, name: str) -> str:
    """SQL for a relation of the integers from 0 up to `count`."""
    return f"(SELECT posexplode(split(space({count - 1}), ' ')) AS ({name}, unused)) {name}s"


def facts(folder: Path) -> dict[str, object]:
    """The right answers, and a key to look up."""
    projects: Counter[bytes] = Counter()
    found: dict[str, object] = {}
    for path in sorted(folder.glob("*.gz")):
        for line in gzip.decompress(path.read_bytes()).splitlines():
            hour, project, page, views, _ = line.split(b" ")
            projects[project] += int(views)
            if not found and re.fullmatch(rb"[\w%]+", page):
                found = {"key": b"/".join([project, page, hour]).decode(), "key_views": int(views)}
    top, views_of_top = projects.most_common(1)[0]
    return found | {"views": projects.total(), "top": f"{top.decode()}\t{views_of_top}"}


class Bench:
    def __init__(self, bed: Path, folder: Path | None, work: Path, skep: Path | None,
                 embedded: bool = False) -> None:
        self.bed, self.work, self.skep_path, self.embedded = bed, work, skep, embedded
        self.java_answer = ""
        self.cpu = 0.0  # CPU seconds of the last process that ran
        self.values = (facts(folder) if folder else {}) | {"input": folder, "work": work, "snapshot": ""}
        self.env = os.environ | Bed.open(bed).env() | {"SKEP_HOME": str(work / "home")}
        self.database = f"bench{os.getpid()}"
        if folder:  # the Java peers all read it
            self.compile_peers()

    def compile_peers(self) -> None:
        self.spark_path = packages.class_path(*packages.jars("spark"), *packages.jars("hbase-2.6"))
        self.run("javac", "-nowarn", "-proc:none", "-d", self.work, "-cp", self.spark_path, *HERE.glob("*.java"))

    def run(self, *command: str | Path, **env: str) -> tuple[float, str, str]:
        began, cpu_before = time.perf_counter(), children_cpu()
        done = subprocess.run(command, env=self.env | env, capture_output=True, text=True, errors="replace",
                              timeout=900, check=False)
        self.cpu = children_cpu() - cpu_before
        if done.returncode:
            sys.exit(f"{done.stderr[-3000:]}\ncompare: {shlex.join(map(str, command))[:300]} failed")
        return time.perf_counter() - began, done.stdout.strip(), done.stderr

    def fill(self, text: str) -> str:
        return text.format(**self.values)

    def check(self, who: str, got: str, wanted: str) -> None:
        if got != self.fill(wanted):
            sys.exit(f"compare: {who} answered {got!r}, not {self.fill(wanted)!r}")

    def java(self, words: str, rounds: int = 1, answer: str = "") -> float:
        wall, out, _ = self.run(TESTBED, "java", self.bed, "-Xmx6g", "-XX:+UseParallelGC", f"-Drounds={rounds}", "Peer",
                                *self.fill(words).split(), TESTBED_CLASSPATH=str(self.work))
        lines = [line.split() for line in out.splitlines()]
        if not words.startswith("get"):
            self.cpu = min(float(line[3]) for line in lines)
        self.java_answer = lines[-1][2]
        if answer:
            self.check("Java", self.java_answer, answer)
        return wall if words.startswith("get") else min(float(line[1]) for line in lines)

    def spark(self, words: str) -> float:
        opens = (f"--add-opens=java.base/{p}=ALL-UNNAMED" for p in ("java.nio", "sun.nio.ch", "jdk.internal.misc"))
        _, out, _ = self.run("java", "-Xmx6g", "-XX:+UseParallelGC", *opens, "-cp",
                             f"{self.bed}/conf:{self.work}:{self.spark_path}", "SparkPeer", *self.fill(words).split(),
                             SPARK_LOCAL_IP="127.0.0.1")
        return float(out.split()[-1])

    def sql(self, who: str, script: str, answer: str = "") -> float:
        program = [TESTBED, "hive", self.bed] if who == "hive" else [self.skep_path or "skep"]
        text = f"CREATE DATABASE IF NOT EXISTS {self.database}; USE {self.database};\n{script}"
        no_cluster = {"HBASE_CONF_DIR": "", "HADOOP_CONF_DIR": ""} if self.embedded and who == "skep" else {}
        wall, out, log = self.run(*program, "--hivevar", f"input={self.values['input']}", "-e", text, **no_cluster)
        self.check(who, out, answer)
        return float(re.findall(r"Time taken: ([\d.]+)", log)[-1]) if who == "hive" and "rowkey =" not in script else wall
