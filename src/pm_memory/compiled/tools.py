"""The full profile's tool for compiled context."""

from pm_memory.compiled import outputs, pages
from pm_memory.store.workspace import Workspace
from pm_memory.tool import Arguments, Param, Reply, Tool


def _compile_context(ws: Workspace, args: Arguments) -> Reply:
    if args.get("check"):
        verdict = outputs.check_text(ws, args["check"])
        return Reply(verdict.as_json(), ": ".join([verdict.state, *verdict.reasons]) + ".")
    budget = args.get("maxTokens", pages.DEFAULT_TOKENS)
    fitted = pages.one_page(ws, pages.recipe_for("file", args.get("task", ""), budget))
    return Reply({"markdown": fitted.text, **fitted.as_json()}, fitted.text)


TOOLS = (
    Tool(
        "compile_context",
        "Call to hand team memory to an agent or a reviewer that cannot run pm.",
        "Returns Markdown with no private memory, and writes no file.",
        (
            Param("task", about="Keep what bears on this"),
            Param(
                "maxTokens",
                "integer",
                f"Default {pages.DEFAULT_TOKENS}",
                bounds=(pages.MIN_TOKENS, pages.MAX_TOKENS),
            ),
            Param("check", about="Earlier output: says if it is current, stale or in conflict"),
        ),
        _compile_context,
        read_only=True,
    ),
)
