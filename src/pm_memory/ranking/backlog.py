"""Embedding the entries that have no vector yet. Of several processes, one embeds each text."""

import time
from collections.abc import Callable, Iterable, Sequence

from pm_memory.ranking.embedder import Embedder, Embedding
from pm_memory.store import vectors
from pm_memory.store.db import Database

BATCH = 16
_POLL_SECONDS = 0.002, 0.05  # at first, and at most


def embed_entries(
    index: Database,
    embedder: Embedder,
    entries: Sequence[int],
    advance: Callable[[int], None] | None = None,
    spread: Callable[..., Iterable[Embedding]] = map,
    patience: float = vectors.CLAIM_SECONDS,
) -> None:
    """Store vectors for these entries, a few at a time.

    What another process has claimed is waited for at the end, until that claim is `patience`
    seconds old. By default that is until it lapses, and then the text is embedded here.
    """
    elsewhere: dict[str, str] = {}
    for start in range(0, len(entries), BATCH):
        batch = entries[start : start + BATCH]
        elsewhere |= _embed_unclaimed(index, embedder, vectors.texts(index, batch), spread)
        if advance:
            advance(len(batch))
    pause, longest_pause = _POLL_SECONDS
    while elsewhere:
        ages = vectors.claim_ages(vectors.beside(index), embedder.identity, elsewhere)
        if len(ages) < len(elsewhere):  # some are done, or their process has died
            elsewhere = _embed_unclaimed(index, embedder, elsewhere, spread)
        elif min(ages.values()) > patience:
            return
        else:
            time.sleep(pause)
            pause = min(2 * pause, longest_pause)


def _embed_unclaimed(
    index: Database,
    embedder: Embedder,
    texts: dict[str, str],
    spread: Callable[..., Iterable[Embedding]],
) -> dict[str, str]:
    """Takes texts by their digests, and returns those that another process is embedding."""
    db, model = vectors.beside(index), embedder.identity
    ours, theirs = vectors.claim(db, model, texts)
    if ours:
        embeddings = spread(embedder.embed, [texts[digest] for digest in ours])
        pairs = zip(ours, embeddings, strict=True)
        vectors.put(db, model, [(digest, *embedder.pack(each)) for digest, each in pairs])
    return {digest: texts[digest] for digest in theirs}
