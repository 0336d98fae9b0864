"""What depends on how sandtable was installed."""

from pathlib import Path

__all__ = ["bundled", "install_advice"]


def bundled(module_file: str, folder: str) -> Path:
    """A folder of the repository's root, for a module directly under the package whose wheel carries a copy."""
    package = Path(module_file).resolve().parent
    copy = package / "bundled" / folder
    # An editable install runs from packages/<wheel>/src/<package>, and has no copy.
    return copy if copy.is_dir() else package.parents[3] / folder


def install_advice(*requirements: str, where: str = "") -> str:
    """A sentence that says how to install missing packages.

    Never give one of our own names here: they are on no index, so pip would find nothing, or a stranger's.
    """
    quoted = " ".join(f'"{requirement}"' for requirement in requirements)
    return f"To install it, run this in sandtable's Python environment{where}: pip install {quoted}"
