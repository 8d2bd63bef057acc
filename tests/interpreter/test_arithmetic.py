import pytest
from hypothesis import given
from hypothesis import strategies as st

from offline_assistant.interpreter.drafting.arithmetic import recheck

SLIP = "She has 90/3 = 30 jars, and 2*30-12 = 58 lids.\nThat makes 30 + 58 = 88 things."


@pytest.mark.parametrize(
    ("reply", "result"),
    [
        (SLIP, "78"),
        ("It takes 8 hours/day * 365 days = 2,820 hours.", "2920"),
        ("The tip is 15% * $1,234.00 = $180.10.", "185.1"),
        (r"\frac{2}{5} \times 80 = 16, so there are 16.", "32"),
    ],
)
def test_a_slip_is_carried_through_to_the_result(capsys, reply, result):
    exec(recheck(reply), {})
    assert capsys.readouterr().out == f"The right result is {result}\n"


@pytest.mark.parametrize(
    "reply",
    [
        "3 * 12 = 36 jars, and 36 - 9 = 27.",
        "10 / 3 = 3.33",
        "It takes 25 / 4 = 7 buses.",
        "2 hours + 30 minutes = 150 minutes.",
        "20 / 80 = 25%",
        "x + 2 + 3 = 7",
        "2^3 + 1 = 9",
        "3 + 4 * 3 = 3 + 12 = 15",
        "5 / 0 = 1 and (3 + 4 = 8",
        "6 + 7 = 12 apples, which does not matter: she has 2 * 4 = 8 pears.",
        "```python\nassert 2 + 2 = 5\n```",
    ],
)
def test_what_is_no_slip_or_leaves_the_result_gets_no_cell(reply):
    assert recheck(reply) is None


@given(st.lists(st.tuples(st.sampled_from("+*"), st.integers(2, 999)), min_size=1, max_size=5), st.integers(2, 999))
def test_right_working_is_never_redone(steps, total):
    lines = []
    for sign, figure in steps:
        before, total = total, total + figure if sign == "+" else total * figure
        lines.append(f"Then ${before:,} {sign} {figure} = ${total:,}.")
    assert recheck("\n".join(lines)) is None


def test_a_guided_model_gets_one_chance_to_mend_its_answer(stage, model):
    model.picks_tools_well = False
    model.say(SLIP).say("So 30 + 48 = 79 things.")
    run = stage.ask(stage.assistant("code_interpreter"), "How many things?")

    assert stage.logs(run) == ["The right result is 78"]
    assert [step.type for step in stage.steps(run)] == ["message_creation", "tool_calls", "message_creation"]
    assert run.usage.completion_tokens == sum(step.usage.completion_tokens for step in stage.steps(run) if step.usage)
