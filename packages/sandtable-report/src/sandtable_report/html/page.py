"""The shell that every page shares: a template, with its styles, scripts and data inlined."""

import base64
import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sandtable_report import wording
from sandtable_spec.files import atomic_write
from sandtable_spec.surrogates import encode_escaping_surrogates
from sandtable_spec.text import dollars, percent, plural, printable, shorten

if TYPE_CHECKING:
    from jinja2 import Environment

_NO_REQUESTS = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'"


def write_page(
    file: Path,
    template: str,
    *,
    title: str,
    styles: Sequence[str],
    scripts: Sequence[str] = (),
    data: Iterable[bytes] = (),
    late_data: Iterable[bytes] = (),
    **context: object,
) -> None:
    """Replace `file` with a page whose body is `templates/<template>.html`.

    `styles` and `scripts` name files, without their suffix, and the scripts share one scope. `data` and `late_data`
    are `data_block`s. The scripts start before `late_data` is read, so its size does not hold up the page.
    """
    script = "\n".join(['"use strict";{', *(_asset(f"scripts/{name}.js") for name in scripts), "}"])
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = _NO_REQUESTS
    if scripts:
        policy += f"; script-src 'sha256-{digest}'"
    shell = _environment().get_template("page.html")
    text = shell.render(
        context,
        body=f"{template}.html",
        title=title,
        style="\n".join(_asset(f"styles/{name}.css") for name in ("theme", *styles)),
        policy=policy,
    )
    with atomic_write(file) as out:
        out.write(text.encode())
        out.writelines(data)
        if scripts:
            out.write(f"<script>{script}</script>\n".encode())
        out.writelines(late_data)
        out.write(b"</body>\n</html>\n")


def data_block(name: str, lines: Iterable[bytes]) -> bytes:
    """Lines of JSON that the browser keeps as text until a script calls `dataLines(name)`."""
    # In JSON a `<` can only be inside a string, and without one nothing can end the element or open a comment.
    text = b"\n".join(lines).replace(b"<", b"\\u003c")
    return b'<script type="application/x-ndjson" id="data-%b">%b</script>\n' % (name.encode(), text)


def read_data_block(page: bytes, name: str) -> list[Any]:
    """The values in a page's `data_block`. Empty if it has none of that name."""
    block = re.search(rb'id="data-%b">([^<]*)</script>' % name.encode(), page)
    if not block:
        return []
    return [json.loads(line) for line in block[1].splitlines()]


def json_line(value: object) -> bytes:
    """A value as one line of compact JSON, for a `data_block`."""
    return encode_escaping_surrogates(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def _asset(path: str) -> str:
    return files("sandtable_report.html").joinpath(path).read_text("utf-8")


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, FunctionLoader, StrictUndefined

    environment = Environment(
        loader=FunctionLoader(lambda name: _asset(f"templates/{name}")),
        autoescape=True,
        # Markup, which macros return, is a subclass of str whose parts have been through here already.
        finalize=lambda value: printable(value) if type(value) is str else value,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,
    )
    environment.filters.update(
        percent=percent,
        dollars=dollars,
        plural=plural,
        shorten=shorten,
        count="{:,}".format,
        duration=wording.duration,
        moment=wording.moment,
    )
    return environment
