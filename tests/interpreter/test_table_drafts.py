"""The cell that the engine writes for a plain question on a table."""

from functools import partial

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from offline_assistant.interpreter.drafting.mentions import Field
from offline_assistant.interpreter.drafting.question import Table
from offline_assistant.interpreter.drafting.table_cell import draft
from offline_assistant.interpreter.kernel_startup import tidy
from offline_assistant.interpreter.preview import preview
from offline_assistant.retrieval.embedder import likeness
from tests.support.stage import function

PARCELS = """Parcel ID,sent_date,arrival_date,depot,carrier,weight,revenue,insured,note
1,2023-03-04,2023-03-06,North,Owl Post,2.5,10,1,gift
2,2023-03-05,2023-03-09,North,Owl Post,9.0,20,0,
3,2023-07-10,2023-07-11,North,Fox's,4.0,30,0,
4,2024-03-11,2024-03-14,South,Fox's,12.0,55,1,glass
5,2024-05-01,2024-05-06,East,Owl Post,,5,1,
"""
SALES = "日付,店舗,数量,売上金額\n2023-03-01,東京,2,100\n2023-04-01,東京,7,300\n2024-03-01,大阪,5,350\n"
STAFF = "姓名,部门,年龄,工资\n甲,技术部,25,9000\n乙,技术部,41,11000\n丙,销售部,35,10500\n"


@pytest.fixture
def open_table(tmp_path, embedder):
    """Gives the function from a question to its draft's value, which is None without a draft."""

    def open_table(content, subject="parcels", embedder=embedder):
        (path := tmp_path / "table.csv").write_text(content, encoding="utf-8")
        [seen] = preview(str(path), str(path))["tables"]
        table = Table("df", subject, [Field(*parts) for parts in seen["fields"]])
        frame = eval(seen["load"], {"pd": pd, "tidy": tidy})

        def answer(question):
            value = (code := draft(question, [table], partial(likeness, embedder))) and eval(code, {"df": frame})
            return value.to_dict() if isinstance(value, pd.Series) else value

        return answer

    return open_table


@pytest.mark.parametrize(
    ("question", "expected"),
    [
        ("How many parcels are there?", 5),
        ("how many parcels went to north", 3),
        ("How many parcels are not from the North depot?", 2),
        ("Count the parcels for South or East.", 2),
        ("How many parcels came with Fox's?", 2),
        ("How many parcels have a weight of 4 or more?", 3),
        ("How many parcels have a weight under 4?", 1),
        ("How many parcels have a weight between 4 and 9?", 2),
        ("How many parcels have a weight above the average?", 2),
        ("How many parcels were insured?", 3),
        ("How many parcels weren't insured?", 2),
        ("How many parcels have no note?", 3),
        ("How many parcels have a note?", 2),
        ("How many depots are there?", 3),
        ("How many parcels were sent in March 2023?", 2),
        ("How many parcels were sent before 2024?", 3),
        ("How many parcels were sent after 5 March 2023?", 3),
        ("How many parcels were sent on a weekend?", 2),
        ("How many parcels have an arrival date of 2023-07-11?", 1),
        ("What is the total weight for North?", 15.5),
        ("What was the revenue in 2024?", 60),
        ("What is the median weight?", 6.5),
        ("Mean revenue where the weight is missing", 5),
        ("What is the lowest weight of Fox's?", 4),
        ("What is the difference between the highest and lowest revenue?", 50),
        ("What is the average number of days from sent date to arrival date?", 3),
        ("What percentage of parcels are for North?", 60),
        ("What share of the revenue is from North?", 50),
        ("Which carrier has the most parcels?", "Owl Post"),
        ("Which depot has the highest revenue?", "North"),
        ("Which depot had the parcel with the highest revenue?", "South"),
        ("Which carrier has the lowest average weight?", "Owl Post"),
        ("Which month has the most parcels?", 3),
        ("What is the most recent revenue for North?", 30),
        ("How many parcels have a weight over two?", 4),
        ("Add up the revenue of owl.", 35),
        ("How many parcels were sent on a Saturday or Sunday?", 2),
        ("What is the total revenue, leaving out North?", 60),
        ("Some parcels have no note. How many of those are for North?", 2),
        ("Which column has the most blanks?", "note"),
        ("Count the empty cells in the whole table.", 4),
        ("What is the longest gap in days between arrival date and sent date?", 5),
        ("Total revenue by carrier", {"Fox's": 85, "Owl Post": 35}),
    ],
)
def test_a_plain_question_gets_its_figure(open_table, question, expected):
    assert open_table(PARCELS)(question) == expected


@pytest.mark.parametrize(
    "question",
    [
        "Hello",
        "How many legs does a spider have?",
        "What does the weight column mean?",
        "How do I get the average weight?",
        "Plot the total revenue by depot.",
        "Save the parcels for North.",
        "Show the first five rows.",
        "And how many of those were insured?",
        "How many parcels went to Paris?",
        "How many parcels were damaged?",
        "How many parcels had revenue over 1k?",
        "How many parcels were sent in winter?",
        "How many parcels were sent on 3/5/2023?",
        "How many parcels were sent before July?",
        "What is the average weight for North and South?",
        "What is the total revenue by colour?",
        "What percentage of North's parcels were insured?",
        "What is the mean weight, and how many parcels are there?",
        "Which depot has the highest insured rate?",
        "What is the total revenue minus North?",
        "How many of those parcels are for North?",
        "How many parcels are for North or have a weight over 10?",
        "How many depots have more than 2 parcels?",
        "Group them by depot. How many parcels are in the smallest?",
    ],
)
def test_what_a_draft_cannot_say_whole_is_left_to_the_model(open_table, question):
    assert open_table(PARCELS)(question) is None


@pytest.mark.parametrize(
    ("content", "question", "expected"),
    [
        (SALES, "東京の売上金額の合計はいくらですか？", 400),
        (SALES, "売上が最も多い店舗はどこですか？", "東京"),
        (SALES, "数量が５以上の行は何件ありますか？", 2),
        (SALES, "2023年3月の売上の合計は？", 100),
        (SALES, "店舗ごとの数量の合計を教えてください", {"大阪": 5, "東京": 9}),
        (STAFF, "技术部有多少人？", 2),
        (STAFF, "哪个部门的平均工资最高？", "销售部"),
        (STAFF, "年龄大于30的员工有多少？", 2),
    ],
)
def test_in_chinese_and_japanese(open_table, content, question, expected):
    assert open_table(content, "员工" if content == STAFF else "売上")(question) == expected


def test_a_measure_that_the_table_lacks_is_not_taken_for_its_only_one(open_table):
    assert open_table("depot,weight\nNorth,3\n")("What is the average age in North?") is None


@pytest.mark.parametrize("question", ["How many in North have no colour?", "How many in North have a colour?"])
def test_a_column_that_the_table_lacks_is_not_passed_over(open_table, question):
    assert open_table("depot,weight\nNorth,3\nNorth,\n")(question) is None


def test_a_month_and_its_year_are_of_one_column(open_table):
    answer = open_table("sent,returned\n2023-12-30,2024-01-02\n")
    assert answer("How many parcels were returned in January 2024?") == 1


def test_another_spelling_of_a_value_loses_no_row(open_table):
    assert (
        open_table("depot,weight\nNorth,1\nnorth,2\nNORTH ,4\nＮorth.,8\nSouth,16\n")("Weight in total for North?")
        == 15
    )


def test_names_and_values_stay_text(open_table):
    answer = open_table("""kind,"it's ""a""] x"\na'] or 1/0,3\nb,4\n""")
    assert answer("What is the sum of it's \"a\"] x for a'] or 1/0?") == 3


def test_two_tables_that_fit_get_no_draft():
    fields = [Field("weight", "number", False, [])]
    tables = [Table("df", "parcels", fields), Table("df2", "letters", [Field("stamps", "number", False, [])])]
    assert draft("What is the total stamps?", tables, lambda *_: 0) == "df2['stamps'].sum()"
    assert draft("What is the total weight?", [tables[0], Table("df2", "crates", fields)], lambda *_: 0) is None


_PHRASES = (
    "how many|which|who|what is the|percent|total|average|median|most|fewest|"
    "latest|highest|lowest|different|by|each|ごと|"
    "no|not|"
    "known|between|difference|days|year|month|parcels|depot|carrier|weight|revenue|note|insured|sent date|arrival date|"
    "North|South|or|over|before|or more|3|2023|1990s|March|Monday|2023-03-04|2023-13-45|from 1 to 9|have a|red|how much"
)


@settings(max_examples=600, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(phrases=st.lists(st.sampled_from(_PHRASES.split("|")), max_size=7))
def test_any_wording_gives_valid_code_or_none(embedder, phrases):
    fields = [
        Field(name, kind, name in ("note", "weight"), ["North", "South"] * (name == "depot"))
        for name, kind in (
            ("sent_date", "date"),
            ("arrival_date", "date"),
            ("depot", "text"),
            ("carrier", "text"),
            ("note", "text"),
            ("weight", "number"),
            ("revenue", "number"),
            ("insured", "flag"),
        )
    ]
    code = draft(" ".join(phrases), [Table("df", "parcels", fields)], partial(likeness, embedder))
    assert code is None or set(compile(code, "cell", "eval").co_names) & {"df"}


@pytest.mark.real
@pytest.mark.parametrize(
    ("question", "expected"),
    [("What is the mean age of the women?", 35), ("Who is the oldest in the team?", "Cy"), ("女性は何人ですか？", 2)],
)
def test_other_words_for_a_column_or_a_value(open_table, real_embedder, question, expected):
    answer = open_table(
        "name,sex,age,height\nAda,female,30,160\nBo,female,40,170\nCy,male,50,165\n", "team", real_embedder
    )
    assert answer(question) == expected


def test_a_guided_model_is_handed_the_output(stage, model):
    model.picks_tools_well = False
    assistant = stage.assistant("code_interpreter", file_ids=[stage.upload("parcels.csv", PARCELS)])
    run = stage.ask(assistant, "What is the total weight for North?")

    assert [cell.input for cell in stage.cells(run)] == ["df[df['depot'] == 'North']['weight'].sum()"]
    assert [request.turns[-1].results[0].output for request in model.requests] == ["15.5"]
    assert stage.answer(run).value == "OK."


@pytest.mark.parametrize("reason", ["strong model", "tool_choice", "no embedder", "function"])
def test_otherwise_the_model_goes_first(stage, model, embedder, reason):
    model.picks_tools_well, embedder.is_installed = reason == "strong model", reason != "no embedder"
    tools = ["code_interpreter", function("live_weight" if reason == "function" else "ring_bell")]
    assistant = stage.assistant(*tools, file_ids=[stage.upload("parcels.csv", PARCELS)])
    run = stage.ask(assistant, "What is the total weight?", tool_choice="none" if reason == "tool_choice" else "auto")
    assert (stage.cells(run), stage.answer(run).value) == ([], "OK.")
