"""What to tell someone who lacks an optional library, or has one that is too new."""

import re
from contextlib import suppress

from sandtable_spec.installation import install_advice


def _requirements(extra: str) -> list[str]:
    """The libraries that the extra stands for, as this wheel's own metadata lists them."""
    from importlib.metadata import requires

    marked = re.compile(rf"""(.+); extra == ['"]{extra}['"]""")
    return [found[1] for line in requires("sandtable-adapters") or () if (found := marked.match(line))]


def how_to_install(extra: str) -> str:
    """A sentence that says how to install the extra's libraries."""
    return install_advice(*_requirements(extra))


def version_warnings(extra: str) -> list[str]:
    """A warning for each of the extra's libraries that is past its cap.

    A cap binds only those who install the extra, and a user's framework is usually there already.
    """
    from importlib.metadata import PackageNotFoundError, version

    warnings = []
    for requirement in _requirements(extra):
        capped = re.match(r"([\w-]+).*<([\d.]+)", requirement)
        with suppress(PackageNotFoundError):
            if capped and _numbers(installed := version(capped[1])) >= _numbers(capped[2]):
                warnings.append(
                    f"{capped[1]} {installed} is newer than sandtable was tested with, and sandtable uses its internals"
                    f' to intercept tools. If the agent misbehaves, run: pip install "{requirement}"'
                )
    return warnings


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
