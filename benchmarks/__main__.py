"""From the repository's root, `python -m benchmarks` lists them and `python -m benchmarks NAME` runs one."""

import ast
import sys
from importlib import import_module
from pathlib import Path

FILES = {path.stem: path for path in sorted(Path(__file__).parent.glob("[!_]*.py"))}


def listing() -> str:
    """Read, not imported: some of them load TensorFlow."""
    summaries = {name: ast.get_docstring(ast.parse(path.read_text())) for name, path in FILES.items()}
    lines = [f"  {name:18}{summary.splitlines()[0]}" for name, summary in summaries.items()]
    return "\n".join(["usage: python -m benchmarks NAME [--help] [OPTIONS]", "", *lines])


def main(name: str = "--help", *arguments: str) -> None:
    if name in FILES:
        sys.argv = [f"python -m benchmarks {name}", *arguments]
        import_module(f"benchmarks.{name}").main()
    elif name in ("-h", "--help"):
        print(listing())
    else:
        sys.exit(f"There is no benchmark {name!r}.\n{listing()}")


if __name__ == "__main__":
    main(*sys.argv[1:])
