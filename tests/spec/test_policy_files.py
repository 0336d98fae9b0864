"""A policy that names a file is that file's text, or an error. It is never the path itself."""

import pytest

from sandtable_adapters.importers import read_prose
from sandtable_spec import InputError
from sandtable_spec.domain import parse_domain
from support.documents import paragraph, table, write_docx, write_pdf
from support.domains import shop, write_domain


def policy_of(written, folder):
    return parse_domain(shop(policy=written), folder).policy


@pytest.mark.parametrize("name", ["./policy.txt", "policy.TXT", "Refund policy.txt", "policy.rst", "./POLICY"])
def test_a_text_file_is_read(tmp_path, name):
    (tmp_path / name).write_bytes(b"\xef\xbb\xbfLook first.\r\nThen refund.\r\n")
    assert policy_of(name, tmp_path) == "Look first.\nThen refund.\n"


def test_a_word_file_keeps_its_numbered_lists_and_tables(tmp_path):
    steps = [paragraph(text, numbered=True) for text in ("Look first.", "Refund &lt; $40.")]
    write_docx(tmp_path / "policy.docx", paragraph("Refunds"), *steps, table(["Tier", "Most"], ["Gold", "$90"]))
    expected = "Refunds\n1. Look first.\n2. Refund < $40.\n| Tier | Most |\n| Gold | $90 |\n"
    assert policy_of("./policy.docx", tmp_path) == expected


def test_every_page_of_a_pdf_is_read(tmp_path):
    write_pdf(tmp_path / "policy.pdf", "Look first.", "Then refund.")
    assert policy_of("policy.pdf", tmp_path) == "Look first.\n\nThen refund.\n"


@pytest.mark.parametrize(
    ("name", "write", "cause"),
    [
        ("./policy.txt", None, "does not exist"),
        ("policy.text", None, "does not exist"),
        ("./policy", None, "does not exist"),
        ("docs/Refund policy.pdf", None, "does not exist"),
        ("/srv/policy.pdf", None, "absolute path"),
        ("scan.pdf", lambda path: write_pdf(path, ""), "no text in it"),
        ("broken.pdf", lambda path: path.write_text("Look first."), "not a .pdf file"),
        ("broken.docx", lambda path: path.write_text("Look first."), "not a .docx file"),
        ("bomb.docx", lambda path: write_docx(path, " " * 2**26), "limit of 64 MiB"),
        ("old.doc", lambda path: path.write_text("Look first."), "cannot be read"),
    ],
)
def test_a_file_that_cannot_be_read_is_an_error(tmp_path, name, write, cause):
    if write:
        write(tmp_path / name)
    with pytest.raises(InputError, match=cause):
        policy_of(name, tmp_path)


@pytest.mark.parametrize("words", ["Refund policy v2.docx", "https://example.com/policy"])
def test_words_that_may_name_a_document_get_a_warning(words):
    (warning,) = parse_domain(shop(policy=words)).warnings
    assert "not given that document" in warning.message


@pytest.mark.parametrize("words", ["N/A", "None.", "Refund and/or replace.", "Send them to example.com"])
def test_a_short_policy_is_still_text(words):
    domain = parse_domain(shop(policy=words))
    assert (domain.policy, domain.warnings) == (words, [])


def test_an_sop_is_read_in_the_same_way(cli, tmp_path):
    write_docx(tmp_path / "sop.docx", paragraph("Look an order up first.", numbered=True))
    assert read_prose(tmp_path / "sop.docx").text == "1. Look an order up first.\n"
    done = cli("init", "-o", write_domain(tmp_path / "shop", shop()), "--sop", "sop.docx", "--dry-run")
    assert done.code == 0 and "for the SOP" in done.out
