from pm_memory.entities import edit, shapes  # noqa: F401
