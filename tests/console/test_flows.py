"""Each of the console's pages, in a real browser."""

import re
import threading
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import button, drop, send
from tests.support.documents import pdf
from tests.support.serving import KEY
from tests.support.stage import function

GUIDE = pdf("Welcome.", "Soup is free. The east gate shuts at 21:40.")


def answer(page):
    return page.get_by_role("article", name="Assistant").last


def test_a_first_visit_explains_itself_and_a_wrong_key_is_refused(page):
    expect(page.get_by_text("Drop a document here")).to_be_visible()
    assert KEY not in page.url
    page.goto("/#key=wrong")
    page.reload()
    expect(page.get_by_role("alert")).to_have_text("The server refused that key.")
    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Message", exact=True)).to_be_focused()


def test_an_assistant_is_made_edited_and_copied(page, api):
    page.get_by_role("link", name="Assistants", exact=True).click()
    page.get_by_label("Name").fill("門番")
    page.get_by_label("Instructions").fill("Be brief.")
    drop(page, "form.page", "guide.pdf", GUIDE)
    expect(page.get_by_label("File search")).to_be_checked()
    button(page, "Add a function").click()
    editor = page.get_by_label("Function 1")
    valid = editor.input_value()
    for text, verdict in (
        (valid[:-1], "not valid JSON"),
        (valid.replace('"string"', '"text"'), "Invalid schema"),
        (valid, "is valid"),
    ):
        editor.fill(text)
        expect(page.locator(".function [role=status]")).to_contain_text(verdict)
    button(page, "Create").click()

    button(page, "Copy id").click()
    saved = api.get(f"/assistants/{page.evaluate('navigator.clipboard.readText()')}")
    assert (saved["name"], [tool["type"] for tool in saved["tools"]]) == ("門番", ["file_search", "function"])
    button(page, "Copy Python").click()
    assert f'assistant_id="{saved["id"]}"' in page.evaluate("navigator.clipboard.readText()")

    page.get_by_label("Code interpreter").check()
    button(page, "Save").click()
    expect(page.get_by_text("Saved", exact=True)).to_be_visible()
    assert len(api.get(f"/assistants/{saved['id']}")["tools"]) == 3


def test_an_answer_streams_says_what_is_going_on_and_can_be_stopped(page, model):
    model.pause_between("The **first** half").say("Maths: $x^2$, for $5 or $6.\n```python\nimport os\n```")
    send(page, "Tell me")
    expect(answer(page).locator("strong")).to_have_text("first")
    expect(page.locator(".activity")).to_contain_text("Writing")
    button(page, "Stop").click()
    expect(page.get_by_text("Stopped.")).to_be_visible()

    send(page, "Go on")
    expect(answer(page).locator(".hljs-keyword")).to_have_text("import")
    expect(answer(page).locator("math")).to_have_count(1)
    page.get_by_role("link", name="New", exact=True).click()
    expect(page.get_by_role("article")).to_have_count(0)
    page.get_by_role("link", name="Tell me").click()
    expect(page.get_by_role("article")).to_have_count(4)


def test_a_dropped_table_gets_cells_charts_and_downloads(page, model):
    model.run_code("df.to_csv('集計.csv', index=False); print(df.n.sum()); df.plot()").say("The sum is 3.")
    drop(page, ".thread", "t.csv", b"n\n1\n2\n")
    send(page, "Add it up")
    expect(page.locator("pre.output")).to_have_text("3")
    expect(answer(page).get_by_alt_text("Chart")).not_to_have_js_property("naturalWidth", 0)
    with page.expect_download() as download:
        answer(page).get_by_role("button", name="集計.csv").click()
    assert Path(download.value.path()).read_text() == "n\n1\n2\n"


def test_a_functions_output_is_typed_into_a_form(page, api, model):
    api.assistant(function("tide", port="string"))
    model.call(("tide", {"port": "Brest"})).say("At 14:05.")
    page.reload()
    send(page, "Tide at Brest?")
    expect(page.get_by_label("Output of tide")).to_be_focused()
    page.keyboard.type("14:05")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(answer(page)).to_have_text("At 14:05.")
    assert model.last_request.turns[-1].results[-1].output == "14:05"


def test_a_citation_opens_its_page_and_the_inspector_shows_what_the_model_saw(page, model):
    model.say("🚲 The east gate shuts at 21:40.")
    drop(page, ".thread", "guide.pdf", GUIDE)
    send(page, "When does the east gate shut?")
    expect(button(page, "Send")).to_be_visible()
    button(page, "Source: guide.pdf, page 2").click()
    drawer = page.get_by_role("dialog")
    expect(drawer.locator(".sheet mark")).to_have_count(1)
    expect(drawer.locator("blockquote")).to_have_text("The east gate shuts at 21:40.")
    page.keyboard.press("Escape")

    button(page, "Inspect").click()
    expect(drawer.locator(".passages")).to_contain_text(re.compile(r"guide.pdf, page 2\s*0\.\d\d"))
    drawer.get_by_text(re.compile(r"The exact prompt: \d+ tokens evaluated, 0 reused")).click()
    expect(drawer.locator(".prompt pre")).to_contain_text("Soup is free.")
    expect(drawer.locator(".timeline")).to_contain_text(re.compile(r"File search\s*[\d.]+ m?s"))


def test_a_citation_of_plain_text_shows_its_surroundings(page, model):
    model.say("駐輪場は北口です。")
    drop(page, ".thread", "案内.txt", "ようこそ。\n\n駐輪場は北口です。\n\n売店は二階です。".encode())
    send(page, "駐輪場はどこですか。")
    button(page, "Source: 案内.txt").click()
    expect(page.get_by_role("dialog").locator("mark")).to_have_text("駐輪場は北口です。")
    expect(page.get_by_role("dialog")).to_contain_text("売店は二階です。")


def test_a_store_shows_progress_failures_and_what_a_search_finds(page, embedder, monkeypatch):
    may_embed, embed = threading.Event(), embedder.embed
    monkeypatch.setattr(embedder, "embed", lambda texts, **options: may_embed.wait(60) and embed(texts))
    page.get_by_role("link", name="Files").click()
    button(page, "New").click()
    expect(page.get_by_role("heading", name="Store", exact=True)).to_be_visible()
    drop(page, ".page", "guide.pdf", GUIDE)
    expect(page.get_by_label("Indexed so far")).to_be_visible()
    may_embed.set()
    drop(page, ".page", "cut.pdf", b"%PDF-1")
    expect(page.get_by_role("row", name="cut.pdf")).to_contain_text("damaged")
    expect(page.get_by_role("row", name="guide.pdf")).to_contain_text("Indexed")
    page.get_by_role("searchbox").fill("east gate")
    page.keyboard.press("Enter")
    expect(page.locator(".passages li").first).to_contain_text("shuts at 21:40")


def test_status_shows_the_model_and_the_queue(page, api, model):
    model.pause_between("")
    api.start(api.assistant(), "Hi")
    page.get_by_role("link", name="Status").click()
    expect(page.locator("main")).to_contain_text(
        re.compile(r"Name\s*scripted.*Device\s*a script.*Runs at work\s*1.*MB")
    )


def test_enter_does_not_send_while_an_input_method_composes(page, model):
    box = page.get_by_label("Message", exact=True)
    box.fill("天気は")
    devtools = page.context.new_cdp_session(page)
    devtools.send("Input.imeSetComposition", {"text": "どう", "selectionStart": 2, "selectionEnd": 2})
    devtools.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 13})
    devtools.send("Input.insertText", {"text": "どう？"})
    expect(box).to_have_value("天気はどう？")
    page.keyboard.press("Enter")
    expect(answer(page)).to_have_text("OK.")
    assert [turn.text for request in model.requests for turn in request.turns] == ["天気はどう？"]


def test_themes_and_a_narrow_window(page, model):
    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    button(page, "Switch between light and dark").click()
    page.reload()
    page.set_viewport_size({"width": 360, "height": 640})
    model.say("x" * 300 + "\n```\n" + "y" * 300 + "\n```")
    send(page, "Hi")
    expect(answer(page).locator("pre")).to_be_visible()
    assert background() != light
    for view in ("Conversations", "Assistants", "Files", "Status"):
        page.get_by_role("link", name=view, exact=True).click()
        expect(page.locator(".page, .thread")).to_be_visible()
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_hostile_text_in_a_name_a_file_and_an_answer_stays_text(page, api, model, server):
    elsewhere = server.url.replace("127.0.0.1", "localhost")  # The test's own server, under another origin.
    markup = f"<img src={elsewhere}/a onerror=alert(1)><script>alert(2)<\\script><b id=planted>"
    api.assistant(name=markup, instructions=markup)
    links = f"![pic]({elsewhere}/b) [go](javascript:alert(3)) $\\href{{javascript:alert(4)}}{{x}}$"
    model.say(f"The gate shuts at 21:40.\n\n{markup}\n\n<style>*{{display:none}}</style>\n\n{links} End")
    page.reload()
    drop(page, ".thread", f"{markup}.txt", f"The gate shuts at 21:40. {markup}".encode())
    send(page, f"When does the gate shut? {markup}")
    expect(answer(page)).to_contain_text("End")
    expect(answer(page)).to_contain_text("<img src=")

    planted = page.locator("#planted, main script, main style, main img, [href^=javascript]")
    for opener in (page.locator(".citation").first, button(page, "Inspect")):
        opener.click()
        expect(page.get_by_role("dialog").locator(".verbatim").first).to_contain_text("<b id=planted>")
        expect(planted).to_have_count(0)
    for view in ("Assistants", "Files"):
        page.get_by_role("link", name=view, exact=True).click()
        expect(page.locator("aside")).to_contain_text("<img src=")
        expect(planted).to_have_count(0)
    assert "default-src 'none'" in page.request.get("/").headers["content-security-policy"]
