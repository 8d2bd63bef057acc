import json

import docx
import pptx
import pymupdf
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from offline_assistant.reading.errors import Unreadable
from offline_assistant.reading.formats import read_blocks
from offline_assistant.reading.isolation import Isolated
from offline_assistant.reading.terms import fold
from tests.support.documents import pdf, saved, scan_of, workbook
from tests.support.places import shared

STOCK = 'item,qty,shelf\nkettle,3,B2\n"teapot, café",12,Zürich\ncup,40,Ångström\n'


@pytest.fixture
def read(tmp_path):
    def read(suffix, content):
        (tmp_path / "file").write_bytes(content.encode() if isinstance(content, str) else content)
        return [(block.kind, block.text) for block in read_blocks(tmp_path / "file", suffix)]

    return read


def texts(stage, store_id, query):
    return [hit.content[0].text for hit in stage.search(store_id, query)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("stock.CSV", STOCK),
        ("stock.csv", STOCK.replace("\n", "\r\n").encode("utf-8-sig")),
        ("stock.csv", STOCK.replace("\n", "\r")),
        ("stock.csv", STOCK.replace(",", ";").replace("teapot;", "teapot,")),
        ("stock.csv", "sep=;\n" + STOCK.replace(",", ";").replace("teapot;", "teapot,")),
        ("stock.tsv", STOCK.replace(",", "\t").replace("teapot\t", "teapot,").encode("utf-16")),
        ("stock.csv", "Stock list,,\n,,\n" + STOCK.replace("\ncup", "\n\n,,\ncup")),
        (
            "stock.xlsx",
            workbook(
                [
                    ["Stock list"],
                    [],
                    ["item", "qty", "shelf"],
                    ["kettle", 3, "B2"],
                    ["teapot, café", 12, "Zürich"],
                    ["cup", 40, "Ångström"],
                ]
            ),
        ),
    ],
    ids=[
        "upper case",
        "crlf and bom",
        "cr",
        "semicolons",
        "sep line",
        "utf-16 tabs",
        "title and blank rows",
        "workbook",
    ],
)
def test_a_table_saved_in_another_way_gives_the_same_hit(stage, name, content):
    assert texts(stage, stage.store_with({name: content}), "teapot")[0].splitlines() == [
        "item: kettle; qty: 3; shelf: B2",
        "item: teapot, café; qty: 12; shelf: Zürich",
        "item: cup; qty: 40; shelf: Ångström",
    ]


@pytest.mark.parametrize(
    ("encoding", "text", "query"),
    [
        (
            "cp932",
            "倉庫の点検は毎週月曜日の朝に行います。担当者は棚の番号を確認してください。\n\n点検が終わったら、記録を事務所に提出します。",
            "倉庫の点検",
        ),
        (
            "gb18030",
            "仓库盘点在每个月的最后一天进行。请工作人员核对货架上的数量。\n\n盘点结束以后，把记录交给办公室。",
            "仓库盘点",
        ),
    ],
    ids=["cp932", "gb18030"],
)
def test_s6_legacy_encodings_are_read(stage, encoding, text, query):
    assert text[:15] in texts(stage, stage.store_with({"notes.txt": text.encode(encoding)}), query)[0]


@pytest.mark.parametrize(
    ("text", "query"), [("Invoice 58", "Invoice 58"), ("請求書の番号は五十八です", "請求書の番号")], ids=["en", "ja"]
)
def test_s7_a_scan_is_read_by_ocr(stage, text, query):
    assert query in texts(stage, stage.store_with({"scan.pdf": scan_of(pdf(text))}), query)[0]


def test_bad_files_fail_alone_with_their_cause(stage, client, model):
    causes = {
        "empty.txt": (b"", "is empty"),
        "blank.pdf": (pdf([]), "no readable text"),
        "cut.pdf": (pdf("text")[:40], "damaged"),
        "locked.pdf": (pdf("text", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="x"), "encrypted"),
        "locked.docx": (b"\xd0\xcf\x11\xe0" + bytes(99), "encrypted"),
        "old.doc": (b"\xd0\xcf\x11\xe0" + bytes(99), "Save it as .docx"),
        "cut.xlsx": (workbook([[1]])[:200], "damaged"),
        "cut.json": (b'{"a": ', "not valid JSON"),
        "program.exe": (bytes(range(256)) * 20, "neither text nor"),
    }
    store = stage.store_with({name: content for name, (content, _) in causes.items()} | {"good.txt": "The owl hunts."})

    errors = {
        client.files.retrieve(file.id).filename: file.last_error for file in client.vector_stores.files.list(store)
    }
    assert errors.pop("good.txt") is None
    assert {name: cause in errors[name].message for name, (_, cause) in causes.items()} == dict.fromkeys(causes, True)
    run = stage.ask(
        stage.assistant("file_search", tool_resources={"file_search": {"vector_store_ids": [store]}}), "Who hunts?"
    )
    assert run.status == "completed"
    assert "program.exe could not be searched" in model.last_request.turns[-1].excerpts


def test_a_parser_that_hangs_or_crashes_takes_nothing_with_it():
    worker = Isolated()
    with pytest.raises(Unreadable, match="longer than the limit"):
        worker.call("time:sleep", 60, seconds=0.5)
    with pytest.raises(Unreadable, match="crashed"):
        worker.call("os:_exit", 1, seconds=30)
    assert worker.call("math:sqrt", 9, seconds=30) == 3
    worker.close()


def test_pdf_columns_are_read_one_after_the_other(read):
    left = [(50, 100 + 14 * n, f"the left column goes on in its line {n} and") for n in range(4)]
    right = [(320, 100 + 14 * n, f"the right column goes on in its line {n} and") for n in range(4)]
    assert " ".join(text for _, text in read(".pdf", pdf(left + right))) == " ".join(text for *_, text in left + right)


def test_a_pdf_table_keeps_its_header_on_the_next_page(read):
    def page(*rows):
        return [(50 + 150 * x, 100 + 20 * y, cell) for y, row in enumerate(rows) for x, cell in enumerate(row.split())]

    assert read(".pdf", pdf(page("Port High Low", "Brest 7.1 1.2"), page("Cork 4.2 0.4", "Oslo 0.6 0.1"))) == [
        ("table", "Port | High | Low\nBrest | 7.1 | 1.2"),
        ("table", "Port | High | Low\nCork | 4.2 | 0.4\nOslo | 0.6 | 0.1"),
    ]


def test_vertical_japanese_is_joined_right_to_left(read):
    characters = [
        (400 - 18 * x, 100 + 12 * y, c)
        for x, line in enumerate(["予備の鍵は", "受付にある"])
        for y, c in enumerate(line)
    ]
    assert read(".pdf", pdf(characters)) == [("prose", "予備の鍵は受付にある")]


def test_word_headings_lists_and_tables(read):
    document = docx.Document()
    document.add_heading("Tides")
    for item in ("Brest", "Cork"):
        document.add_paragraph(item, style="List Bullet")
    for cell, text in zip(document.add_table(2, 2)._cells, ["Port", "High", "Brest", "7"], strict=True):
        cell.text = text
    assert read(".docx", saved(document)) == [
        ("heading", "Tides"),
        ("prose", "- Brest\n- Cork"),
        ("table", "Port | High\nBrest | 7"),
    ]


def test_slides_give_their_charts_figures_and_notes(read):
    deck, data = pptx.Presentation(), CategoryChartData()
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text, slide.notes_slide.notes_text_frame.text = "Sales", "Speak slowly."
    data.categories = ["May", "June"]
    data.add_series("Kettles", [3, 4.5])
    slide.shapes.add_chart(XL_CHART_TYPE.LINE, 0, 0, 1000, 1000, data)
    assert read(".pptx", saved(deck)) == [
        ("heading", "Sales"),
        ("table", " | May | June\nKettles | 3 | 4.5"),
        ("prose", "Speak slowly."),
    ]


def test_html_markdown_and_json(read):
    blocks = [("heading", "Tides"), ("prose", "High at noon."), ("table", "Port | High\nBrest | 7")]
    page = (
        "<nav>Menu</nav><h1>Tides</h1><script>x()</script><p>High <b>at</b>\n "
        "noon.<table><tr><th>Port<th>High<tr><td>Brest<td>7"
    )
    assert read(".html", page) == read(".md", "# Tides\nHigh at noon.\n\nPort|High\n-|-\nBrest|7\n") == blocks
    assert read(".json", '{"ports": [{"name": "\\u6e2f", "depth": 7.10, "tags": ["a", "b"]}]}') == [
        ("prose", "ports: name: 港; depth: 7.10; tags: a, b")
    ]


def test_real_documents_hold_their_answers_on_the_right_page():
    for case in map(json.loads, shared("data/documents.jsonl").open()):
        path = shared(f"data/documents/{case['file']}")
        wanted = "".join(fold(case["must_contain"]).split())
        pages = [block.page for block in read_blocks(path, path.suffix) if wanted in "".join(fold(block.text).split())]
        assert case["page"] in pages, case["file"]


def test_utf8_with_many_accents_is_not_read_as_korean(stage):
    name = "Bië Rîdä-Buçmüdö"
    rows = f"depot,sent date,weight,revenue\n{name},2023-03-14,2.5,1200\nSouth,2023-03-25,,300\n"
    rows += f"{name},2024-07-19,4.25,50\nEast,2023-04-20,1.5,10\n"
    assert name in "".join(texts(stage, stage.store_with({"depots.csv": rows}), "depot weight 2.5"))
