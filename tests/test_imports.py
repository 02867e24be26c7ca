"""import-linter keeps the layers apart. Within a layer, no file may import itself in a circle."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def test_no_modules_import_each_other_even_inside_functions():
    graph = grimp.build_graph("pm_memory", cache_dir=None)
    graph.remove_import(importer="pm_memory", imported="pm_memory.api")  # it names the API lazily
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    try:
        TopologicalSorter(imports).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(reversed(error.args[1])))
