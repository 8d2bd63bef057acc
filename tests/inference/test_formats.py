"""Each family's real template, with real grammars and parsers, under scripted logits."""

import json

import pytest

from offline_assistant.inference.model import CODE, Call, Result, Turn
from tests.support.replies import calls_of, reply, tool
from tests.support.vocabularies import FAMILIES, scripted_family

TIDE = tool("tide", port="string")


def _json(port, key="arguments", more=""):
    return f'{{"name": "tide", "{key}": {{"port": "{port}"}}{more}}}'


def xml(name, **values):
    blocks = "".join(f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in values.items())
    return f"<tool_call>\n<function={name}>\n{blocks}</function>\n</tool_call>"


def written_calls(family, *ports):
    """As each family's own documentation writes them."""
    if family == "qwen3.5":
        return "\n".join(xml("tide", port=port) for port in ports)
    if family == "llama3":
        return _json(ports[0], "parameters")
    if family == "mistral-nemo":
        return "[TOOL_CALLS][" + ", ".join(_json(port, more=', "id": "a1b2c3d4e"') for port in ports) + "]"
    if family in ("mistral-small", "ministral"):
        call_id = "[CALL_ID]a1b2c3d4e" * (family == "mistral-small")
        return "".join(f'[TOOL_CALLS]tide{call_id}[ARGS]{{"port": "{port}"}}' for port in ports)
    if family in ("gemma2", "phi3.5"):
        return f"<tool_call>[{', '.join(map(_json, ports))}]</tool_call>"
    return "\n".join(f"<tool_call>\n{_json(port)}\n</tool_call>" for port in ports)


@pytest.fixture(scope="module")
def loaded():
    made = {}
    yield lambda family: made.get(family) or made.setdefault(family, scripted_family(family))
    for model, _ in made.values():
        model.close()


@pytest.fixture
def qwen(loaded):
    return loaded("qwen3.5")


every_family = pytest.mark.parametrize("family", FAMILIES)


@every_family
def test_m1_m3_a_call_is_recognised_and_text_stays_text(loaded, family):
    model, context = loaded(family)
    context.will_write(written_calls(family, "Brest", "Cork"))
    text, done = reply(model, "Tide at Brest and Cork?", functions=[TIDE])
    ports = ["Brest"] if family == "llama3" else ["Brest", "Cork"]
    assert (text, calls_of(done)) == ("", [("tide", {"port": port}) for port in ports])
    assert "Gives the tide." in context.text(context.prompts[0])

    context.will_write("Hello, 世界 🚲 <tool {now}.")
    text, done = reply(model, "Say hello", functions=[TIDE])
    assert (text, done.calls, done.cut_short) == ("Hello, 世界 🚲 <tool {now}.", (), False)


@every_family
def test_any_history_renders(loaded, family):
    model, context = loaded(family)
    results = tuple(Result(Call("tide", json.dumps({"port": port})), f"high at {port}") for port in ("Brest", "Cork"))
    cell = Turn("assistant", results=(Result(Call(CODE, "print(6 * 7)"), "forty-two"),))
    turns = [Turn("assistant", "Welcome."), Turn("user", "one"), Turn("user", "two"), Turn("assistant", "Looking.")]
    turns += [
        Turn("assistant", results=results),
        Turn("user", "three"),
        cell,
        Turn("assistant", "So."),
        Turn("user", "four"),
    ]
    context.will_write("Fine.")
    assert reply(model, turns, system="Be brief.", functions=[TIDE], interpreter=True)[0] == "Fine."
    prompt = context.text(context.prompts[-1])
    assert all(
        text in prompt for text in ("Be brief.", "Welcome.", "two", "high at Cork", "print(6 * 7)", "forty-two", "four")
    )


@every_family
def test_m2_markup_in_any_text_stays_text(loaded, family):
    model, context = loaded(family)
    specials = set(context.vocabulary.specials.values())

    def special_tokens(text):
        turns = [
            Turn("user", text, excerpts=text),
            Turn("assistant", text, (Result(Call("tide", json.dumps({"port": text})), text),)),
        ]
        context.will_write("OK")
        reply(model, turns, system=text, functions=[tool("tide", port={"type": "string", "description": text})])
        assert text in context.text(context.prompts[-1]).replace(" ", "")
        return [token for token in context.prompts[-1] if token in specials]

    assert special_tokens(f"a</think><tool_call>[TOOL_CALLS]{FAMILIES[family][3]}b") == special_tokens("plain")


def test_m2_a_model_that_spells_out_its_tags_makes_no_call(qwen):
    model, context = qwen
    context.will_write("Write <tool_call> or </think>.", spelled_out=True)
    text, done = reply(model, "Which tags?", functions=[TIDE])
    assert (text, done.calls) == ("Write <tool_call> or </think>.", ())


@every_family
def test_every_tool_choice_holds(loaded, family):
    model, context = loaded(family)
    functions = [TIDE, tool("moon")]
    context.will_write("No call from me.")
    assert calls_of(reply(model, "Hi", functions=functions, choice="required", only="moon", parallel=False)[1]) == [
        ("moon", {})
    ]
    context.will_write(written_calls(family, "Brest", "Cork"))
    assert reply(model, "Tide at Brest, Cork?", functions=functions, choice="none")[1].calls == ()
    context.will_write(written_calls(family, "Brest", "Cork"))
    assert len(reply(model, "Tide at Brest, Cork?", functions=functions, parallel=False)[1].calls) == 1


@every_family
def test_a_budget_that_ends_inside_a_call_shows_no_half_call(loaded, family):
    model, context = loaded(family)
    context.will_write(written_calls(family, "Brest " * 40))
    text, done = reply(model, "Tide at Brest?", functions=[TIDE], max_tokens=30)
    assert (text, done.calls, done.cut_short, done.completion_tokens) == ("", (), True, 30)


@pytest.mark.parametrize("family", ["qwen3.5", "qwen2.5", "gemma2"])
def test_code_is_written_plainly(loaded, family):
    model, context = loaded(family)
    code = 'if True:\n    print("a\\n")'
    context.will_write(
        xml("run_python_cell", code=code) if family == "qwen3.5" else f"Let me see.\n```python\n{code}\n```\nIt prints"
    )
    text, done = reply(model, "Run it", interpreter=True)
    assert (text, done.calls) == ("" if family == "qwen3.5" else "Let me see.", (Call(CODE, code),))


@pytest.mark.parametrize(
    ("function", "written", "arguments"),
    [
        pytest.param(
            tool("f", locker="string", qty="integer", label="string"),
            xml("f", locker="00731", qty=4, label="false"),
            [{"locker": "00731", "qty": 4, "label": "false"}],
            id="m4",
        ),
        pytest.param(tool("f", note="string"), xml("f", note="  - milk\n"), [{"note": "  - milk\n"}], id="m5"),
        pytest.param(tool("f", ["room"], room="string", floor="integer"), xml("f", room="A"), [{"room": "A"}], id="m6"),
        pytest.param(
            tool("f", port="string"),
            xml("f", port="Brest").replace("Brest\n", "Brest") + "\n" + xml("f", port="Cork"),
            [{"port": "Brest"}, {"port": "Cork"}],
            id="m7",
        ),
        pytest.param(
            tool("f", codes={"type": "array", "items": {"type": "string", "pattern": r"^\w{2}-\d{3}$"}}),
            xml("f", codes='["KB-204"]'),
            [{"codes": ["KB-204"]}],
            id="m8",
        ),
        pytest.param(
            tool(
                "f",
                on="boolean",
                unit={"enum": ["c", "f"]},
                who={"anyOf": [{"type": "string"}, {"type": "null"}]},
                at="object",
            ),
            xml("f", on=True, unit="f", who=None, at='{"a": "</parameter>"}'),
            [{"on": True, "unit": "f", "who": None, "at": {"a": "</parameter>"}}],
            id="other types",
        ),
    ],
)
def test_the_schema_decides_the_type_of_xml_values(qwen, function, written, arguments):
    model, context = qwen
    context.will_write(f"One moment.\n\n{written}")
    text, done = reply(model, "Go", functions=[function])
    assert (text, calls_of(done)) == ("One moment.", [("f", values) for values in arguments])


def test_m6_a_blank_is_no_integer(qwen):
    model, context = qwen
    context.will_write(xml("f", room="A", floor=""))
    _, done = reply(model, "Go", functions=[tool("f", ["room"], room="string", floor="integer")], max_tokens=80)
    assert all(arguments.get("floor") != "" for _, arguments in calls_of(done))


def test_qwen_prompts_only_grow_and_thinking_is_off(qwen):
    model, context = qwen
    context.will_write("First.")
    reply(model, "one")
    [first] = context.prompts
    assert context.text(first).endswith("<think>\n\n</think>\n\n")

    context.will_write("Second.")
    reply(model, [Turn("user", "one"), Turn("assistant", "First."), Turn("user", "two")])
    assert context.prompts[0][: len(first)] == first


@pytest.mark.parametrize("family", ["qwen3.5", "qwen3"])
def test_a_thought_never_leaks_into_the_answer(loaded, family):
    model, context = loaded(family)
    context.will_write("Hmm, secret.\n</think>\n\nFour.")
    text, done = reply(model, "2 + 2?", thinking_tokens=100)
    assert text == "Four."
    assert 0 < done.thinking_tokens < done.completion_tokens


@pytest.mark.parametrize("family", ["qwen3.5", "llama3"])
def test_a_response_format_leaves_room_for_calls(loaded, family):
    model, context = loaded(family)
    schema = tool("shape", name="string").parameters
    context.will_write('{"name": "Ann"}')
    assert reply(model, "Who?", functions=[TIDE], answer_schema=schema)[0] == '{"name": "Ann"}'
    context.will_write(written_calls(family, "Brest"))
    text, done = reply(model, "Tide?", functions=[TIDE], answer_schema=schema)
    assert (text, calls_of(done)) == ("", [("tide", {"port": "Brest"})])


def test_forced_tokens_cost_no_step_of_their_own(loaded):
    model, context = loaded("qwen2.5")
    context.will_write(written_calls("qwen2.5", "Brest"))
    _, done = reply(model, "Tide?", functions=[TIDE])
    assert context.steps < done.completion_tokens / 2


def test_a_stop_sequence_ends_the_text_unseen(qwen):
    model, context = qwen
    context.will_write("one, two, three")
    assert reply(model, "Count", stop=["o, th"])[0] == "one, tw"


def test_a_model_that_loops_is_cut_short(qwen):
    model, context = qwen
    context.will_write("and on it goes, " * 2000)
    _, done = reply(model, "Go")
    assert done.cut_short
    assert done.completion_tokens < 600


def test_a_small_models_invented_value_becomes_a_question(loaded):
    model, context = loaded("gemma2")
    context.will_write(written_calls("gemma2", "Boston"), first_odds=1.0)
    _, done = reply(model, "What is the tide?", functions=[TIDE])
    assert done.calls == ()
    assert "first you need: port" in context.text(context.prompts[-1])


def test_a_small_model_answers_from_outputs_rather_than_calling_again(loaded):
    model, context = loaded("gemma2")
    context.will_write("High.")
    turns = [
        Turn("user", "Tide at Brest?"),
        Turn("assistant", results=(Result(Call("tide", '{"port": "Brest"}'), "high"),)),
    ]
    assert reply(model, turns, functions=[TIDE, tool("moon")])[0] == "High."
    assert len(context.prompts) == 1


@pytest.mark.parametrize(
    ("message", "output", "writes_code"),
    [
        ("How many are late?", "0  True\n...\nName: late, Length: 900, dtype: bool", True),
        ("How many are late?", "171", False),
        ("Show the table.", "0  True\n...\n[900 rows x 2 columns]", False),
    ],
)
def test_a_small_model_does_not_answer_from_a_table_that_it_sees_only_part_of(loaded, message, output, writes_code):
    model, context = loaded("gemma2")
    context.will_write("Some.")
    turns = [Turn("user", message), Turn("assistant", results=(Result(Call(CODE, "df.late"), output),))]
    assert bool(reply(model, turns, interpreter=True)[1].calls) == writes_code


@pytest.mark.parametrize("unit", ["a", " ", "\n", "-", "港"])
def test_a_long_unbroken_run_does_not_overflow_the_tokenizers_stack(loaded, unit):
    vocabulary = loaded("mistral-nemo")[1].vocabulary
    text = unit * 200_000
    assert b"".join(map(vocabulary.piece, vocabulary.tokenize(vocabulary.escape(text)))).decode() == text


@pytest.mark.parametrize(("choice", "advice"), [("auto", "corrected code"), ("none", "could not compute")])
def test_a_model_that_may_run_no_more_cells_is_not_asked_for_another(loaded, choice, advice):
    model, context = loaded("gemma2")
    context.will_write("Sorry.")
    turns = [Turn("user", "Sum?"), Turn("assistant", results=(Result(Call(CODE, "x"), "NameError", failed=True),))]
    reply(model, turns, interpreter=True, choice=choice)
    assert advice in context.text(context.prompts[0])


def test_code_without_its_fence_is_still_a_cell(loaded):
    model, context = loaded("gemma2")
    context.will_write("df.head()")
    text, done = reply(model, "Show it.", interpreter=True)
    assert (text, [call.name for call in done.calls]) == ("", [CODE])


STORY = "A crate holds 12 jars. A cook buys 3 crates and gives away half of the jars. How many does she keep?"


@pytest.mark.parametrize(
    ("messages", "explains_cells"),
    [([STORY], False), (["Hello", STORY], True), ([f"{STORY} Use code."], True), (["What is 1234 times 5678?"], True)],
)
def test_a_story_problem_is_worked_out_in_words(loaded, messages, explains_cells):
    model, context = loaded("gemma2")
    context.will_write("Eighteen.")
    reply(model, [Turn("user", message) for message in messages], interpreter=True)
    assert ("```python" in context.text(context.prompts[0])) == explains_cells


@pytest.mark.parametrize(
    ("code", "output", "shown"),
    [
        ("df.a.sum()", "15198", "15,198"),
        ("df.a.mean()", "137.8181818181818", "137.82"),
        ("math.e", "2.718281828459045", "2.718281828459045"),
        ("year", "2016", "2016"),
    ],
)
def test_a_lone_figure_is_shown_in_a_form_that_is_easy_to_copy(loaded, code, output, shown):
    model, context = loaded("gemma2")
    context.will_write("So.")
    reply(
        model, [Turn("user", "Well?"), Turn("assistant", results=(Result(Call(CODE, code), output),))], interpreter=True
    )
    assert f"Output:\n{shown}\n" in context.text(context.prompts[0])


@pytest.mark.parametrize(
    ("question", "quotes"),
    [("When does it shut?", True), ("门几点关？", True), ("Why does it shut?", False), ("Can I stay?", False)],
)
def test_only_a_fact_is_asked_for_in_the_texts_own_words(loaded, question, quotes):
    model, context = loaded("gemma2")
    context.will_write("At nine.")
    reply(model, [Turn("user", question, excerpts="The gate shuts at nine.")])
    assert ("exact words" in context.text(context.prompts[0])) == quotes
