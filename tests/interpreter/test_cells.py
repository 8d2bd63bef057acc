import io
import threading

import pytest
from PIL import Image

from offline_assistant.interpreter.bubblewrap import Bubblewrap
from offline_assistant.interpreter.sandbox import SandboxUnavailable
from offline_assistant.retrieval.documents import Documents
from tests.support.documents import workbook
from tests.support.stage import wait_for


@pytest.fixture
def run(stage, model):
    """Runs cells in one run of a thread, then has the model say `then`."""

    def run(*cells, thread=None, then="Done.", files=None):
        for cell in cells:
            model.run_code(cell)
        model.say(then)
        file_ids = [stage.upload(name, content) for name, content in (files or {}).items()]
        return stage.ask(stage.assistant("code_interpreter", file_ids=file_ids), "Go", thread)

    return run


def test_i1_written_files_are_downloadable_linked_or_not(stage, client, run):
    code = (
        "import os; os.mkdir('out'); open('/mnt/data/集計.csv', 'w').write('合計,3'); open('out/b "
        "c.txt', 'w').write('b')"
    )
    done = run(code, then="[集計](sandbox:/mnt/data/集計.csv)をどうぞ。")
    text = stage.answer(done)

    assert [note.text for note in text.annotations] == ["sandbox:/mnt/data/集計.csv", "sandbox:/mnt/data/out/b%20c.txt"]
    file_ids = [note.file_path.file_id for note in text.annotations]
    assert [client.files.content(id).content for id in file_ids] == ["合計,3".encode(), b"b"]
    assert [attachment.file_id for attachment in stage.message(done).attachments] == file_ids
    assert client.files.retrieve(file_ids[0]).purpose == "assistants_output"


def test_i2_each_chart_comes_once_in_order(stage, client, run):
    done = run(
        "plt.figure(figsize=(2, 2)); plt.bar([1], [1]); plt.show()\nplt.figure(figsize=(4, 2)); "
        "plt.plot([1]); plt.show()\n"
        "figure = plt.figure(figsize=(8, 8)); plt.pie([1, 2])\nfigure"
    )
    file_ids = [output.image.file_id for output in stage.cells(done)[0].outputs]
    widths = [Image.open(io.BytesIO(client.files.content(id).content)).width for id in file_ids]
    assert len(widths) == 3
    assert widths == sorted(widths)
    assert [part.image_file.file_id for part in stage.message(done).content[:-1]] == file_ids


def test_i3_variables_stay_in_their_thread_and_files_outlast_a_restart(stage, run):
    thread = run("crates = 19; open('kept.txt', 'w').write('kept'); open('gone.txt', 'w').close()").thread_id
    assert stage.logs(run("import os; os.remove('gone.txt'); print(crates)", thread=thread)) == ["19"]
    assert "NameError" in stage.logs(run("print(crates)"))[0]

    stage.restart()
    assert stage.logs(
        run("import os; print(os.listdir().count('gone.txt'), open('/mnt/data/kept.txt').read())", thread=thread)
    ) == ["0 kept"]


def test_i4_input_fails_at_once(stage, model, run):
    first, second, third = stage.logs(
        run('input("Which year? ")', "%run /mnt/data/ask.py", "6 * 7", files={"ask.py": "input()"})
    )
    assert "input() is not available" in first and "input() is not available" in second
    assert third == "42"
    assert [turn.results[0].failed for turn in model.last_request.turns[1:]] == [True, True, False]


def test_i5_an_endless_cell_is_stopped_by_restart_if_need_be(new_stage, model):
    stage = new_stage({"cell_seconds": 0.5})
    stubborn = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)\nwhile True: pass"
    for cell in ("kept = 1\nwhile True: pass", "kept", stubborn, "print(6 * 7)"):
        model.run_code(cell)
    stopped, kept, killed, last = stage.logs(stage.ask(stage.assistant("code_interpreter"), "Go"))

    assert "time limit of 0.5 seconds" in stopped and "lost" not in stopped
    assert (kept, last) == ("1", "42")
    assert "variables are lost" in killed
    assert "variables are lost" in model.last_request.turns[3].results[0].output


def test_i6_charts_have_cjk_glyphs_whatever_font_the_code_asks_for(stage, run):
    chart = "plt.plot([-1, 2]); plt.title('月別売上 / 月度销量'); plt.show()"
    done = run(chart, f"plt.style.use('ggplot'); plt.rcParams['font.family'] = 'SimHei'; {chart}")
    assert [[output.type for output in cell.outputs] for cell in stage.cells(done)] == [["image"], ["image"]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "便 一覧.csv",
            "id,state,kg\n" + "".join(f"{n},{'late' if n % 7 == 0 else 'on time'},1.5\n" for n in range(1, 1201)),
        ),
        (
            "便 一覧.csv",
            (
                "配送の一覧です\n\nid;state;kg\n"
                + "".join(f"{n};{'late' if n % 7 == 0 else '時間どおりに届いた'};1,5\n" for n in range(1, 1201))
            ).encode("cp932"),
        ),
    ],
    ids=["clean", "title, semicolons, cp932"],
)
def test_s8_a_table_is_previewed_and_computed_whole(stage, model, name, content):
    model.run_code(f"df = pd.read_csv('/mnt/data/{name}')\nprint((df.state == 'late').sum(), df.kg.sum())")
    done = stage.ask(
        stage.assistant("code_interpreter", "file_search", file_ids=[stage.upload(name, content)]), "How many are late?"
    )

    assert stage.logs(done) == ["171 1800.0"]
    first = model.requests[0]
    assert all(text in first.files for text in (name, "1200 rows", "'id': int", "'late'", "'kg': float"))
    assert first.turns[-1].excerpts == ""


def test_file_names_never_become_paths_and_never_collide(stage, model):
    file_ids = [stage.upload(name, text) for name, text in (("../../a.txt", "1"), ("C:\\x\\a.txt", "2"), ("..", "3"))]
    book = stage.upload("b.xlsx", workbook([["Title"], ["port", "high"], ["Brest", 7]]))
    model.run_code(f"print([open('/mnt/data/' + n).read() for n in ('a.txt', 'a (2).txt', 'file', '{file_ids[0]}')])")
    done = stage.ask(stage.assistant("code_interpreter", file_ids=[*file_ids, book]), "Go")
    assert stage.logs(done) == ["['1', '2', '3', '1']"]
    assert "pd.read_excel('/mnt/data/b.xlsx', sheet_name='Sheet', skiprows=1)" in model.last_request.files


def test_a_run_that_goes_round_in_circles_must_answer(stage, model, run):
    assert stage.answer(run("1 / 0", "1 / 0")).value == "Done."
    assert [request.may_run_code for request in model.requests] == [True, True, False]
    assert stage.logs(run("x = 1\n1 / 0"))[0] == "Error in line 2: 1 / 0\nZeroDivisionError: division by zero"


def test_cancel_interrupts_a_cell_and_a_restart_never_runs_one_twice(stage, client, model):
    def start():
        model.run_code("open('count.txt', 'a').write('x'); import time; time.sleep(100)")
        started = stage.client.beta.threads.runs.create(thread, assistant_id=assistant)
        wait_for(lambda: any(cell.started for cell in stage.engine.store.items.all(run_id=started.id)))
        return started

    assistant, thread = stage.assistant("code_interpreter"), stage.thread("Go")
    cancelled = start()
    client.beta.threads.runs.cancel(cancelled.id, thread_id=thread)
    assert (stage.poll(cancelled).status, stage.steps(cancelled)[0].status) == ("cancelled", "cancelled")

    resumed = start()
    stage.restart()
    assert stage.poll(resumed).status == "completed"
    assert len(stage.cells(resumed)) == 1
    assert "The engine stopped while this cell ran" in model.last_request.turns[-1].results[0].output


def test_where_nothing_confines_the_run_is_refused_with_the_remedy(new_stage, model):
    class Broken(Bubblewrap):
        def start(self, connection, limits):
            raise SandboxUnavailable("no user namespaces")

    stage = new_stage(ways_to_confine=[Broken()])
    model.run_code("1")
    failed = stage.ask(stage.assistant("code_interpreter"), "Go")
    assert all(text in failed.last_error.message for text in ("no user namespaces", "--no-sandbox"))


def test_a_table_that_a_cell_wrote_is_described_with_the_next_message(stage, model):
    assistant = stage.assistant("code_interpreter", file_ids=[stage.upload("cast.csv", "name,age\nHana,12\n")])
    model.run_code("df[['age']].to_csv('ages.csv', index=False)").say("Saved.").run_code("list(df2)")
    run = stage.ask(assistant, "Show it.", stage.ask(assistant, "Save the ages.").thread_id)
    assert "df2 = pd.read_csv('/mnt/data/ages.csv')" in model.last_request.turns[-2].files
    assert stage.logs(run) == ["['age']"]


def test_a_run_does_not_wait_for_the_index_of_a_large_table_that_it_can_compute_on(stage, model, monkeypatch):
    may_read, extract = threading.Event(), Documents._extract
    monkeypatch.setattr(Documents, "_extract", lambda *arguments: may_read.wait(60) and extract(*arguments))
    table = stage.upload("t.csv", "n,note\n" + f"1,{'x' * 100}\n" * 6000)
    model.run_code("df.n.sum()")
    run = stage.ask(stage.assistant("code_interpreter", "file_search", file_ids=[table]), "What is the sum of n?")
    is_unread = not list((stage.folder / "index").iterdir())
    may_read.set()
    assert stage.logs(run) == ["6000"] and is_unread


@pytest.mark.parametrize(
    "content",
    [
        'day,sum\n15/01/2024,"1,234.5"\n01/02/2024,20\n',
        "day;sum\n15.01.2024;1.234,5\n01.02.2024;20\n",
        "day ,sum \n1/15/2024,$1234.5\n2/1/2024,$20\n",
        'day,sum\n2024年1月15日,"１,２３４.５円"\n2024年2月1日,２０円\n合計,"１,２５４.５円"\n',
        "day,sum\n2024-01-15,1234.5\n2024-02-01,20\n,\nTotal,1254.5\n,\n",
    ],
)
def test_numbers_dates_and_totals_as_people_write_them_give_the_same_table(stage, model, content):
    model.run_code("print(len(df), df['sum'].sum(), df['day'].max().date())")
    run = stage.ask(stage.assistant("code_interpreter", file_ids=[stage.upload("t.csv", content)]), "Add it up.")
    assert stage.logs(run) == ["2 1254.5 2024-02-01"]


def test_what_is_ambiguous_in_a_table_is_not_guessed(stage, model):
    table = stage.upload(
        "t.csv", "firm;day;price;n\nShell;01/02/2024;1,234;5\nBP;03/04/2024;2,500;6\nTotal;03/04/2024;7;7\n"
    )
    model.run_code("print(len(df), repr(df.day[0]), repr(df.price[0]))")
    assert stage.logs(stage.ask(stage.assistant("code_interpreter", file_ids=[table]), "Look.")) == [
        "3 '01/02/2024' '1,234'"
    ]
    assert "unclear whether the day or the month" in model.last_request.files
