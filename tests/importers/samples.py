"""Files as their tools write them."""

import json
from collections import Counter
from types import SimpleNamespace

from pm_memory import PmError
from pm_memory.memories import listings
from tests.support import pm, write

NYGARD_OLD = """\
# 2. Use Celery for background jobs

Date: 2023-04-11

## Status

Superceded by [5. Use Dramatiq for background jobs](0005-use-dramatiq.md)

## Context

Sending mail inside a request makes checkout slow.

## Decision

We will run background jobs on Celery with Redis.

## Consequences

Workers must be deployed apart.
"""
NYGARD_NEW = """\
# 5. Use Dramatiq for background jobs

Date: 2024-02-01

## Status

Accepted

Supercedes [2. Use Celery for background jobs](0002-use-celery.md)

## Context

Celery loses tasks when a worker is killed.

## Decision

We will move every job to Dramatiq.

## Consequences

Periodic jobs need a scheduler of their own.
"""
MADR = """\
---
status: "accepted"
date: 2024-06-03
---
# Store money as integer cents

## Context and Problem Statement

Floats round totals wrongly.

## Considered Options

* Decimal columns
* Integer cents

## Decision Outcome

Chosen option: "Integer cents", because every client can represent them.

### Consequences

* Good, because sums are exact
"""
MADR_TEMPLATE = """\
# {short title, representative of solved problem and found solution}

## Decision Outcome

Chosen option: "{title of option 1}", because {justification}.
"""
CLAUDE_MD = """\
# CLAUDE.md

This file provides guidance to Claude Code when working with code in this repository.

@docs/style.md

The shop is a monorepo of four Python services.

## Testing

- Always run the unit tests before a commit.
- Prefer fixtures over setUp methods
  - share them through conftest.py

Start the stack like this:

```sh
docker compose up
```

## Don't

- Edit generated clients by hand.

<!-- a note to maintainers -->

<!-- pm:begin v1 (written by `pm generate`) -->
- Call get_project_context first.
<!-- pm:end -->

## Releases

Never do these on a Friday:

1. Deploy the payments service
"""
CURSOR_RULE = """\
---
description: Frontend: components
globs: *.tsx,web/**/*.{ts,css}
alwaysApply: false
---
- Use function components with named exports.
"""
CLAUDE_RULE = """\
---
paths:
  - "services/api/**/*.py"
---
Handlers must validate their input with pydantic.
"""
FACT_FILE = """\
---
name: No mocks for the database
description: Integration tests use a real Postgres
metadata:
  type: feedback
---
Do not mock the database in tests.

**Why:** a mocked test hid a broken migration.
"""
MEMORY_INDEX = """\
# Memory

- [No mocks](no_mocks.md) — real Postgres in tests
- The staging cluster is reset every Monday morning.
"""
PACKAGE = """\
{
  "name": "shop",
  "scripts": {
    "pretest": "tsc",
    "test": "vitest run",
    "preview": "vite preview",
    "build:web": "vite build",
    "postinstall": "patch-package"
  }
}
"""
MAKEFILE = """\
PYTHON := python3
URL = http://localhost:8000
.PHONY: test lint docs/html

define BANNER
usage: make test
endef

test: lint ## Run the unit tests
\t$(PYTHON) -m pytest

# Check the style
lint:
\t@ruff check .

docs/html:
\tsphinx-build docs \\
\t  docs/html

lint: FLAGS = -q
%.o: %.c
\tcc -c $<
dist/app.tar: app.py
\ttar cf $@ $<
"""
JUSTFILE = """\
set shell := ["bash", "-c"]
alias t := test
version := "1"

# Run the tests
[no-cd]
test *args:
    pytest {{args}}

serve addr="localhost:80": test
    uvicorn app:app

[private]
helper:
    true

_hidden:
    true
"""
TOX = """\
[tox]
envlist = py{311, 312}, lint

[testenv]
commands = pytest {posargs}

[testenv:lint]
description = check the style
commands = ruff check .
"""
EVERYTHING = {
    "docs/adr/0002-use-celery.md": NYGARD_OLD,
    "docs/adr/0005-use-dramatiq.md": NYGARD_NEW,
    "docs/adr/README.md": "# Decisions\n\n* [2](0002-use-celery.md)\n",
    "docs/decisions/0001-cents.md": MADR,
    "docs/decisions/adr-template.md": MADR_TEMPLATE,
    "CLAUDE.md": CLAUDE_MD,
    ".claude/rules/api.md": CLAUDE_RULE,
    ".cursor/rules/web.mdc": CURSOR_RULE,
    ".github/copilot-instructions.md": "Write commit subjects in the imperative.\n",
    "web/package.json": PACKAGE,
    "Makefile": MAKEFILE,
    "justfile": JUSTFILE,
    "tox.ini": TOX,
}


def import_report(ws, *args):
    """What `pm import` reports, with the outcomes that occurred as `counts`."""
    done = pm("import", *args, "--json", cwd=ws.cwd, status=None)
    if not done.stdout:
        raise PmError(*done.stderr.strip().rpartition("\n")[2].split(": ", 1))
    report = json.loads(done.stdout)
    counts = Counter({name: count for name, count in report.items() if type(count) is int})
    return SimpleNamespace(**report, counts=+counts)


def discovered(ws, *options):
    return import_report(ws, "--discover", "--yes", *options)


def imported(ws, name, content, *options):
    """Write a file in the repository and import it."""
    write(ws.project.root, {name: content})
    return import_report(ws, ws.project.root / name, *options)


def stored(ws):
    """Every memory, in the order of the sources' lines."""
    records = listings.everything(ws, history=True)
    return sorted(records, key=lambda r: (r.source.get("path", ""), r.source.get("line", 0)))


def log_size(ws):
    return ws.store.value("SELECT count(*) FROM ops")
