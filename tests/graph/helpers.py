"""Short ways to build and read a graph."""

from tests.sync.helpers import call


def entity(name, *observations, type="service"):
    return {"name": name, "entityType": type, "observations": list(observations)}


def link(words):
    """From `api uses db`."""
    source, type, target = words.split()
    return {"from": source, "to": target, "relationType": type}


def build(ws, entities=(), links=()):
    call(ws, "create_entities", entities=list(entities))
    call(ws, "create_relations", relations=[link(words) for words in links])


def observe(ws, name, *texts):
    call(ws, "add_observations", observations=[{"entityName": name, "contents": list(texts)}])


def rename(ws, name, new_name):
    call(ws, "update_entities", updates=[{"name": name, "newName": new_name}])


def correct(ws, name, old, new):
    call(ws, "update_observations", updates=[{"entityName": name, "oldText": old, "newText": new}])


def graph(ws):
    """Observations by entity, and the relations in words."""
    whole = call(ws, "read_graph")
    links = [f"{each['from']} {each['relationType']} {each['to']}" for each in whole["relations"]]
    return {each["name"]: each["observations"] for each in whole["entities"]}, links
