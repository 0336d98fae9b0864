"""What to tell someone who lacks an optional library."""

import re

from sandtable_spec.installation import install_advice


def how_to_install(extra: str) -> str:
    """Names the libraries that the extra stands for, as this wheel's own metadata lists them."""
    from importlib.metadata import requires

    marked = re.compile(rf"""(.+); extra == ['"]{extra}['"]""")
    return install_advice(*(found[1] for line in requires("sandtable-adapters") or () if (found := marked.match(line))))
