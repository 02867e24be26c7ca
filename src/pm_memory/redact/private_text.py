"""Dropping what a person wrapped in `<private>` tags, without loading the rest of redaction."""


def without_private(text: str) -> str:
    if "<" not in text:
        return text
    from pm_memory.redact.private import private_spans
    from pm_memory.redact.spans import cut

    return cut(text, list(private_spans(text)), keep_lines=False)
