"""Runs the benchmarks and writes their tables into docs/benchmarks.md."""

import argparse
import os
import platform
import re
import sqlite3
import tempfile
from pathlib import Path

import platformdirs

from benchmarks import (
    accuracy,
    checks,
    claims,
    cost,
    definitions,
    documents,
    freshness,
    growth,
    hooks,
    soak,
    speed,
    startup,
    sync,
)
from benchmarks.measure import Setup
from pm_memory.base.config import SETTINGS
from pm_memory.ranking.loader import Model, fetch

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"


def machine(setup: Setup) -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return (
        f"Measured on {os.cpu_count()} cores ({named[1] if named else platform.machine()}), "
        f"{platform.system()}, Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}."
    )


SECTIONS = {
    "machine": machine,
    "ranking": accuracy.ranking,
    "stages": accuracy.stages,
    "floor": accuracy.floor,
    "freshness": freshness.report,
    "definitions": definitions.report,
    "claims": claims.report,
    "server-memory": speed.beside_server_memory,
    "memory-service": speed.beside_memory_service,
    "processes": startup.processes,
    "hooks": hooks.report,
    "conversation": hooks.in_claude_code,
    "checks": checks.cost,
    "footprint": speed.footprint,
    "idle": cost.idle,
    "scale": speed.at_scale,
    "documents": documents.report,
    "while-indexing": cost.search_while_indexing,
    "eight-servers": cost.eight_servers,
    "sync": sync.report,
    "long-history": sync.long_history,
    "first-sync": sync.first_sync,
    "growth": growth.report,
    "soak": soak.report,
}


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"Default: all of {', '.join(SECTIONS)}.")
    parser.add_argument("--locomo", type=Path, help="The folder of the LoCoMo set.")
    parser.add_argument(
        "--history",
        nargs=2,
        action="append",
        metavar=("REPO", "SINCE"),
        help="A history to replay.",
    )
    peers = platformdirs.user_cache_path("pm-benchmark-peers")
    parser.add_argument("--peers", type=Path, default=peers, help="Where to install the peers.")
    parser.add_argument("--work", type=Path, help="A folder that keeps vectors between runs.")
    parser.add_argument("--print", action="store_true", help="Leave the page as it is.")
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    return args


def main() -> None:
    args = _arguments()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PM_HOME"] = f"{scratch}/home"
        for name in ("PYTHONDONTWRITEBYTECODE", "PM_EMBEDDINGS", "PM_DISABLE"):
            os.environ.pop(name, None)
        fetch(Model(SETTINGS["model.name"].default, SETTINGS["model.file"].default))
        histories = tuple((Path(repo).absolute(), since) for repo, since in args.history or ())
        work = (args.work or Path(scratch)).absolute()
        setup = Setup(work, args.peers.absolute(), args.locomo, histories)
        for name in args.sections or SECTIONS:
            text = SECTIONS[name](setup)
            print(f"{name}\n{text}\n", flush=True)
            if not args.print:
                _publish(name, text)


def _publish(name: str, text: str) -> None:
    before, opening, rest = PAGE.read_text("utf-8").partition(f"<!-- {name} -->\n")
    _, closing, after = rest.partition("<!-- end -->")
    if not closing:
        raise SystemExit(f"{PAGE.name} has no place for the section {name}")
    PAGE.write_text(f"{before}{opening}{text}\n{closing}{after}", "utf-8")


if __name__ == "__main__":
    main()
