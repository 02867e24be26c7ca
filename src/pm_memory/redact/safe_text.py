"""Naming a caller's value in a message without leaking a secret."""

_READ, _SHOWN = 2000, 80  # characters


def safe_repr(value: object) -> str:
    """The value redacted, short, on one line and in quotes."""
    from pm_memory.redact.scrub import redact

    text = " ".join(redact(str(value)[:_READ], block=False).text.split())
    if len(text) > _SHOWN:
        text = text[: _SHOWN - 1] + "…"
    return repr(text)
