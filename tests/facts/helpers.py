from tests.support import call


def add(ws, text, *scopes, **arguments):
    """Store a fact and return it."""
    arguments |= {"text": text, "scopes": list(scopes or ["infra"]), "decision": "add"}
    return call(ws, "remember", **arguments).data["memory"]


def superseding(old, text, **arguments):
    """The arguments of a `remember` that replaces `old`."""
    named = {"predecessorUri": old["uri"], "predecessorHash": old["hash"]}
    return {"text": text, "scopes": old["scopes"], "decision": "supersede", **named, **arguments}


def recalled(ws, query, *scopes, **arguments):
    facts = call(ws, "recall", query=query, scopes=list(scopes or ["infra"]), **arguments)
    return [fact["summary"] for fact in facts.data["facts"]]


def operations(ws):
    return ws.store.value("SELECT count(*) FROM ops")
