"""The `pm` command."""

import gc
import os
import sys


def main() -> None:
    # One vector scan is too small to share out, and idle BLAS threads spin on other cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    _put_pythonpath_last()
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        # Hooks run on every prompt and edit, and exit 0 whatever happens: they skip typer.
        gc.disable()
        from pm_memory.hooks.entry import main as run_hook

        run_hook(sys.argv[2:])
        os._exit(0)  # all is closed and flushed, and Python's own clean-up takes milliseconds
    else:
        # Imports and bulk work make objects by the million, and hardly any garbage in cycles.
        gc.set_threshold(50_000)
        from pm_memory.cli.app import main as run_command

        run_command()


def _put_pythonpath_last() -> None:
    """It is set for the user's project, whose own `mcp` or `yaml` must not replace pm's."""
    named = os.environ.get("PYTHONPATH")
    if not named:
        return
    our_folder = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    theirs = {os.path.abspath(folder) for folder in named.split(os.pathsep)} - {our_folder}
    sys.path.sort(key=lambda folder: os.path.abspath(folder) in theirs)


if __name__ == "__main__":
    main()
