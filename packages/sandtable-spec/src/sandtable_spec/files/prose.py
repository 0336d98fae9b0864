"""The text of a document that people write for people: plain text, Markdown, Word or PDF."""

import zipfile
from html.parser import HTMLParser
from pathlib import Path

from sandtable_spec.errors import InputError
from sandtable_spec.files.text import AnyPath, format_of, read_text, refusal
from sandtable_spec.limits import MAX_DOCUMENT_BYTES, MAX_FILE_BYTES

PROSE_FORMATS = (".md", ".markdown", ".txt", ".docx", ".pdf")
UNREAD_PROSE_FORMATS = (".doc", ".rtf", ".odt", ".pages")

_EXPORT = "Save it as .docx, .pdf, text or Markdown."
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")


def read_prose_text(path: AnyPath, *, limit: int = MAX_FILE_BYTES) -> str:
    """A document's text, of at most `limit` bytes. Raises InputError if it cannot be read."""
    suffix = format_of(path)
    if suffix in UNREAD_PROSE_FORMATS:
        raise refusal(path, None, f"a {suffix} file cannot be read.", _EXPORT)
    if suffix not in (".docx", ".pdf"):
        text = read_text(path, limit=limit)
        if "\0" in text:
            raise refusal(path, None, "this file is not UTF-8 text.", "Save it with the encoding UTF-8.")
        return text

    try:
        _check_size(path, Path(path).stat().st_size)
        text = _word_text(path) if suffix == ".docx" else _pdf_text(path)
    except InputError:
        raise
    except FileNotFoundError:
        raise refusal(path, None, "there is no such file.", "Check the path.") from None
    except Exception as error:  # a damaged file can make either library fail in any way
        fix = "If it has a password, remove that. Otherwise save it again, or as text."
        raise refusal(path, None, f"this is not a {suffix} file that can be read: {error}.", fix) from None
    if not text.strip():
        raise refusal(path, None, "this document has no text in it.", "If it is a scan, run text recognition on it.")
    if len(text.encode(errors="replace")) > limit:
        raise refusal(path, None, f"its text is longer than the limit of {limit / 2**20:g} MiB.", "Split it up.")
    return text.strip() + "\n"


def _check_size(path: AnyPath, size: int) -> None:
    if size > MAX_DOCUMENT_BYTES:
        message = f"this file holds more than the limit of {MAX_DOCUMENT_BYTES / 2**20:g} MiB."
        raise refusal(path, None, message, "Save it as text.")


def _pdf_text(path: AnyPath) -> str:
    from pypdf import PdfReader

    return "\n\n".join(page.extract_text().strip() for page in PdfReader(Path(path)).pages)


def _word_text(path: AnyPath) -> str:
    import mammoth

    with zipfile.ZipFile(path) as archive:
        _check_size(path, sum(part.file_size for part in archive.infolist()))
    # By way of HTML, since mammoth's plain text loses the numbers of a list and the rows of a table.
    with Path(path).open("rb") as file:
        html = mammoth.convert_to_html(file, convert_image=lambda image: []).value
    writer = _TextWriter()
    writer.feed(html)
    writer.close()
    return "\n".join(line.rstrip() for line in "".join(writer.parts).splitlines())


class _TextWriter(HTMLParser):
    """Turns mammoth's HTML into text, with headings, lists and tables written as in Markdown."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._item_counts: list[int | None] = []  # one for each open list; None if it has bullets
        self._open_rows = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in ("ol", "ul"):
            self._item_counts.append(0 if tag == "ol" else None)
        elif tag == "li":
            self._start_item()
        elif tag == "tr":
            self._open_rows += 1
            self.parts.append("\n|")
        elif tag in _HEADINGS:
            self._start_block("#" * int(tag[1]) + " ")
        elif tag in ("p", "br"):
            self._start_block("")
        elif tag == "sup":
            self.parts.append("^")  # or "30" with the footnote mark "1" would read as 301

    def _start_item(self) -> None:
        count = self._item_counts[-1]
        marker = "-"
        if count is not None:
            self._item_counts[-1] = count + 1
            marker = f"{count + 1}."
        self.parts.append("\n" + "   " * (len(self._item_counts) - 1) + f"{marker} ")

    def _start_block(self, marker: str) -> None:
        if self._open_rows or self._item_counts:
            self.parts.append(" ")
        else:
            self.parts.append(f"\n\n{marker}")

    def handle_endtag(self, tag: str) -> None:
        if tag in ("ol", "ul"):
            self._item_counts.pop()
        elif tag in ("td", "th"):
            self.parts.append(" |")
        elif tag == "tr":
            self._open_rows -= 1

    def handle_data(self, data: str) -> None:
        self.parts.append(data)
