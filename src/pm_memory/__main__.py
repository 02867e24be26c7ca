"""The `pm` command."""

import gc
import os
import sys


def main() -> None:
    # One vector scan is too small to share out, and idle BLAS threads spin on other cores.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.argv[1:2] == ["hook"] and "--help" not in sys.argv:
        # Hooks run on every prompt and edit, and exit 0 whatever happens: they skip typer.
        gc.disable()
        from pm_memory.fronts.hooks.run import main as run_hook

        run_hook(sys.argv[2:])
        os._exit(0)  # all is closed and flushed, and Python's own clean-up takes milliseconds
    else:
        from pm_memory.fronts.cli.app import main as run_command

        run_command()


if __name__ == "__main__":
    main()
