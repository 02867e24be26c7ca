"""Tool calls over stdio beside the peers, at 100,000 memories, and what a server occupies."""

import random
import time

from benchmarks import corpus, stores
from benchmarks.measure import Setup, compared, in_turns, table
from benchmarks.servers import MemoryService, Pm, ServerMemory

_CALLS, _WARM_UP = 200, 20
_HEADER = ["Call", "pm", "Peer", "Ratio"]


def _warmed(store: stores.Store, *servers) -> list[str]:
    """Queries that none of these servers has seen, after others have warmed them up."""
    queries = corpus.queries(store.memories, _CALLS + _WARM_UP)
    for server in servers:
        for query in queries[:_WARM_UP]:
            server.search(query)
        server.wait_until_quiet()
    return queries[_WARM_UP:]


def _new(count: int = _CALLS) -> list[dict]:
    # Never the same twice, so that no run finds the vectors that an earlier one kept.
    return corpus.memories(count, seed=random.SystemRandom().randrange(10, 10**6))


def beside_server_memory(setup: Setup) -> str:
    store = stores.of_size(setup.work, 10_000)
    with (
        Pm(store.repo) as pm,
        ServerMemory(setup.peers, setup.work / "peer", store.memories) as peer,
    ):
        searches = {
            "Hybrid search": pm.search,
            "Task pack": lambda task: pm.call("get_project_context", task=task),
            "`fast` search": lambda query: pm.search(query, fast=True),
        }
        reads = in_turns({**searches, "peer": peer.search}, _warmed(store, pm, peer), servers=[pm])
        saves = in_turns({"pm": pm.save, "peer": peer.save}, _new(), servers=[pm])
        found = {pm: 0, peer: 0}

        def save_and_find(server):
            def both(pair: dict) -> None:
                server.save(pair)
                found[server] += pair["title"] in server.search(pair["query"])

            return both

        pairs = corpus.read(corpus.DATA / "paraphrases.jsonl")
        both = in_turns({"pm": save_and_find(pm), "peer": save_and_find(peer)}, pairs, servers=[pm])
    rows = [compared(name, reads[name], reads["peer"]) for name in searches]
    rows.append(compared("Save", saves["pm"], saves["peer"]))
    rows.append(compared("Save, then search by paraphrase", both["pm"], both["peer"]))
    return (
        f"{table(_HEADER, rows)}\n\nOf {len(pairs)} paraphrases, pm's reply held the memory just "
        f"saved for {found[pm]}, and the peer's for {found[peer]}."
    )


def beside_memory_service(setup: Setup) -> str:
    store = stores.of_size(setup.work, 1000)
    with (
        Pm(store.repo) as pm,
        MemoryService(setup.peers, setup.work / "peer", store.memories) as peer,
    ):
        reads = in_turns(
            {"pm": pm.search, "peer": peer.search}, _warmed(store, pm, peer), servers=[pm]
        )
        saves = in_turns({"pm": pm.save, "peer": peer.save}, _new(100), servers=[pm])
        sizes = f"Resident memory: pm {pm.megabytes():.0f} MB, the peer {peer.megabytes():.0f} MB."
    rows = [
        compared("Hybrid search", reads["pm"], reads["peer"]),
        compared("Save", saves["pm"], saves["peer"]),
    ]
    return f"{table(_HEADER, rows)}\n\n{sizes}"


def at_scale(setup: Setup) -> str:
    small, large = (stores.of_size(setup.work, size) for size in (10_000, 100_000))
    with Pm(small.repo) as few, Pm(large.repo) as many:
        queries = list(zip(_warmed(small, few), _warmed(large, many), strict=True))
        reads = in_turns(
            {"few": lambda q: few.search(q[0]), "many": lambda q: many.search(q[1])}, queries
        )
        saves = in_turns({"few": few.save, "many": many.save}, _new(), servers=[few, many])
        long_lived = [f"{server.megabytes():.0f} MB" for server in (many, few)]
    each = [store.import_seconds / len(store.memories) for store in (large, small)]
    disk = [store.bytes_on_disk / len(store.memories) / 1000 for store in (large, small)]
    rows = [
        compared("Hybrid search", reads["many"], reads["few"]),
        compared("Save", saves["many"], saves["few"]),
        [
            "Import, each",
            *(f"{t * 1000:.2f} ms" for t in each),
            f"{each[0] / each[1]:.2f}",
        ],
        ["Disk, each", *(f"{size:.1f} KB" for size in disk), ""],
        ["Resident memory", *long_lived, ""],
    ]
    return table(["Measure", "100,000", "10,000", "Ratio"], rows)


def footprint(setup: Setup) -> str:
    store = stores.of_size(setup.work, 10_000)
    sizes, new = {}, _new(100)
    with Pm(store.repo) as pm:
        _warmed(store, pm)
        for n, query in enumerate(corpus.queries(store.memories, 10_000, seed=3), 1):
            if n % 100 == 50:
                pm.save(new.pop())
            elif n % 4 == 1:
                pm.call("get_project_context", task=query)
            else:
                pm.search(query, fast=n % 4 == 3)
            sizes[n] = pm.megabytes()
        pm.wait_until_quiet()
        before = pm.cpu_seconds()
        time.sleep(10)
        idle = pm.cpu_seconds() - before
    peak = max(sizes.values())
    rows = [[f"After call {n:,}", f"{sizes[n]:.0f} MB"] for n in (1, 1000, 5000, 10_000)]
    rows.append(["Most", f"{peak:.0f} MB"])
    rows.append(["Processor time in 10 idle seconds", f"{idle:.2f} s"])
    return table(["Measure", "pm"], rows)
