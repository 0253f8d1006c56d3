from datetime import UTC

import pytest
from PIL import Image, ImageDraw
from pypdf import PdfReader, PdfWriter
from pypdf.generic import ContentStream, DictionaryObject, NameObject

from lapel_edge.ingest import ingest
from lapel_edge.media import scans
from lapel_edge.media.files import read_file


def names(**entries):
    return DictionaryObject(
        {
            NameObject(f"/{key}"): NameObject(value) if isinstance(value, str) else value
            for key, value in entries.items()
        }
    )


def pdf(path, pages, password=None):
    writer = PdfWriter()
    for text in pages:
        page = writer.add_blank_page(600, 800)
        font = names(Type="/Font", Subtype="/Type1", BaseFont="/Helvetica")
        page[NameObject("/Resources")] = names(Font=names(F1=font))
        content = ContentStream(None, writer)
        content.set_data(f"BT /F1 12 Tf 50 700 Td ({text}) Tj ET".encode())
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    writer.write(path)
    return path


def test_a_pdf_is_searchable_by_passage_and_passes_the_gate(memory, tmp_path):
    filler = "The tenant keeps the garden tidy. " * 20
    pages = [
        filler,
        "The deposit is returned within thirty days. The alarm code is 550912.",
        filler,
    ]
    (outcome,) = ingest(memory, [pdf(tmp_path / "lease.pdf", pages)])
    assert outcome.error is None and len(outcome.records) > 1
    best = memory.search("when do I get my deposit back")[0]
    assert "thirty days" in best.text and best.refs == ("lease.pdf",)
    assert "550912" not in repr(memory.records()) and len(memory.records("vault")) == 1
    assert any(record.resource_type == "summary" for record in memory.records("resource"))


@pytest.mark.parametrize(
    ("make", "why"),
    [
        (lambda path: pdf(path, ["Hello"], "letmein"), "needs a password"),
        (lambda path: pdf(path, ["Hello", "word " * 2_000_001]), "page 2 of the PDF is too large"),
        (lambda path: path.write_bytes(b"%PDF-1.4" + bytes(10**7)), "its end is missing"),
        (lambda path: pdf(path, [""]), "holds no text"),
        (lambda path: path.write_bytes(pdf(path, ["Hello"]).read_bytes()[:200]), "damaged"),
        (lambda path: path.write_text("<html>404</html>"), "damaged"),
    ],
)
def test_a_pdf_that_cannot_be_read_says_why(memory, tmp_path, make, why, capfd):
    make(tmp_path / "lease.pdf")
    (outcome,) = ingest(memory, [tmp_path / "lease.pdf"])
    assert "lease.pdf" in outcome.error and why in outcome.error
    assert memory.records() == [] and capfd.readouterr().err == ""


def scan(path, words, turned=0):
    page = Image.new("L", (1200, 1600), "white")
    ImageDraw.Draw(page).text((100, 500), words, fill="black", font_size=44)
    page.rotate(turned, expand=True).save(path, resolution=144)
    return PdfReader(path).pages[0]


def test_scanned_pages_are_read_in_their_place_and_no_text_twice(tmp_path):
    writer = PdfWriter(clone_from=pdf(tmp_path / "typed.pdf", ["Typed cover", "Stamped copy"]))
    writer.insert_page(scan(tmp_path / "a.pdf", "The boiler warranty ends in May", 90), 1).rotate(
        90
    )
    writer.pages[2].merge_page(scan(tmp_path / "b.pdf", "The roof was mended in June"), over=False)
    writer.write(tmp_path / "mixed.pdf")
    with read_file(tmp_path / "mixed.pdf", UTC) as file:
        text = file.document.text
    words = ["Typed", "warranty", "Stamped", "mended"]
    assert [text.count(word) for word in words] == [1] * 4
    assert sorted(words, key=text.index) == words


def test_too_many_scanned_pages_are_refused_before_any_is_read(memory, tmp_path, monkeypatch):
    monkeypatch.setattr("lapel_edge.seeing.ocr.read_page", None)
    writer, page = PdfWriter(), scan(tmp_path / "a.pdf", "Hello")
    for _ in range(scans.MAX_SCANNED_PAGES + 1):
        writer.add_page(page)
    writer.write(tmp_path / "book.pdf")
    (outcome,) = ingest(memory, [tmp_path / "book.pdf"])
    assert "more than 200 scanned pages" in outcome.error


@pytest.mark.parametrize("turned", [0, 90, 180, 270])
def test_columns_are_read_in_turn_whichever_way_up(tmp_path, turned):
    words = ["apples", "pears", "plums", "grapes", "leeks", "onions", "carrots", "turnips"]
    page = Image.new("L", (1200, 900), "white")
    for n, word in enumerate(words):
        place = 60 + 580 * (n // 4), 200 + 50 * (n % 4)
        ImageDraw.Draw(page).text(
            place, f"We bought some {word} at the market", "black", font_size=28
        )
    page.rotate(turned, expand=True).save(tmp_path / "scan.pdf")
    with read_file(tmp_path / "scan.pdf", UTC) as file:
        assert sorted(words, key=file.document.text.index) == words
