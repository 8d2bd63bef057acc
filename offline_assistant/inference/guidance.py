"""The wording that tells a model about tools which its template cannot describe."""

import json
import re
from collections.abc import Sequence

from offline_assistant.inference.model import CHART, CODE, Function, Request, Result, Turn
from offline_assistant.inference.signatures import signature
from offline_assistant.inference.stories import is_story
from offline_assistant.inference.writer import CLOSE_CELL, OPEN_CELL
from offline_assistant.reading.sentences import is_question

GO_ON = "Go on."
_CALLING = """You are an expert in composing functions. Make the function calls that the question needs. \
If no function fits, or a required parameter is missing, say so.

<tools>
{functions}
</tools>
Format: <tool_call>[{{"name": "func_name", "arguments": {{"argument": "value"}}}}]</tool_call>"""

# It comes first in the prompt, so that every assistant shares its cached state.
_CELLS = """You can run Python in a notebook. When a request needs calculation, data, a chart or a file, reply with \
only a short code block, and you will get its output. Otherwise answer in words."""
_CALCULATION_EXAMPLES = """Request: Solve 2y - 5 = 9.
```python
from sympy import symbols, solve
y = symbols('y')
print(solve(2*y - 5 - 9, y))
```

Request: What is 17.5% of 8,342?
```python
print(8342 * 17.5 / 100)
```"""
_TABLE_EXAMPLES = "Tables are already loaded and clean, so compute the answer directly. Examples on another table:\n\n"
_TABLE_EXAMPLES += "\n\n".join(
    f"Request: {request}\n{OPEN_CELL}{code}{CLOSE_CELL}"
    for request, code in {
        "How many paid orders are above 40?": "df[(df['state'] == 'paid') & (df['total'] > 40)].shape[0]",
        "How many units were sold at Harbour?": "df[df['shop'] == 'Harbour']['units'].sum()",
        "Which shop sold the most units?": "df.groupby('shop')['units'].sum().idxmax()",
        "Which shop took the most expensive order?": "df.loc[df['total'].idxmax(), 'shop']",
        "What is the mean total of orders placed in 2021?": "df[df['placed'].dt.year == 2021]['total'].mean()",
        "How many orders lack a note?": "df['note'].isna().sum()",
        "What percentage of orders are void?": "(df['state'] == 'void').mean() * 100",
        "Show the 3 largest orders.": "df.nlargest(3, 'total')",
        "Draw a chart of the units sold by each shop.": "df.groupby('shop')['units'].sum().plot(kind='bar')",
        "Save the shop and total columns as short.csv.": (
            "df[['shop', 'total']].to_csv('/mnt/data/short.csv', index=False)"
        ),
    }.items()
)
_AFTER_OUTPUT = "Now answer briefly, in words."
_AFTER_CHART = "I see the chart. In one sentence, say what you drew."
_AFTER_ERROR = "That failed. Find the mistake, and write the corrected code."
_AFTER_LAST_ERROR = "That failed too. Write no more code: tell me in one sentence that you could not compute it."
_AFTER_PART = "That shows only some rows. Write code that computes the answer itself."
# How pandas ends a table whose middle it has left out.
_ELIDED = re.compile(r"Length: \d+, dtype: \S+\Z|\[\d+ rows x \d+ columns\]\Z")
_AFTER_RESULTS = (
    "You have just called these functions:\n{results}\n\nUsing what they returned, reply to this message: {message}"
)
# A small model takes whatever way out it is offered, so it is offered one only when the excerpts look unrelated.
_WITH_EXCERPTS = {
    "likely": "{excerpts}\n\nQuestion: {message}\nAnswer concisely, using only the text above.",
    "weak": "{excerpts}\n\nAnswer briefly from the text above, or say that it does not hold the answer.\n"
    "Question: {message}",
    "doubtful": "{excerpts}\n\nQuestion: {message}\n"
    'If the text above does not answer this, just say "The files do not say."',
    "none": "{message}\n\n(My files have nothing on this. "
    'Unless we spoke of it earlier, just say "The files do not say.")',
}
# Asked for a fact in its own words, a small model restates the question and leaves out the answer.
_FOR_A_FACT = (
    "Read the text, and answer the question with the exact words from it.\n\n{excerpts}\n\nQuestion: {message}\nAnswer:"
)
_FACT_CHARACTERS = 1600
# These want an explanation, or a yes or no, and would get a long quote.
_OPEN_QUESTION = re.compile(
    r"(why|how (do|does|can|should|to)|what (happens|should)|can|could|may|do|does|is|are|should|will)\b", re.IGNORECASE
)
_ASK_FOR = "(You can do this, but first you need: {names}. Ask me for that in one short question.)"


def system_text(request: Request, *, explain_cells: bool) -> str:
    parts = [request.system, request.files]
    if request.interpreter and explain_cells:
        parts[:0] = [_CELLS, _TABLE_EXAMPLES if _has_table(request) else _CALCULATION_EXAMPLES]
    if request.answer_schema is not None:
        shape = json.dumps(request.answer_schema, ensure_ascii=False)
        parts.append(
            "Answer in JSON" + (f" that follows this schema: {shape}" if len(request.answer_schema) > 1 else ".")
        )
    return "\n\n".join(filter(None, parts))


def calling_system_text(instructions: str, functions: Sequence[Function]) -> str:
    return "\n\n".join(filter(None, [instructions, _CALLING.format(functions="\n\n".join(map(signature, functions)))]))


def for_calling(turns: Sequence[Turn]) -> list[Turn]:
    """Excerpts and files would cost time in the prompt for calls, and only distract."""
    return results_as_text([Turn(turn.role, turn.text, turn.results) for turn in turns])


def asking_for(names: Sequence[str]) -> Turn:
    return Turn("user", _ASK_FOR.format(names=", ".join(name.replace("_", " ") for name in names)))


def with_context(request: Request, is_guided: bool) -> list[Turn]:
    # Beside other tools the model would go on quoting, where there is no text.
    quotes_facts = is_guided and not request.functions and not request.interpreter
    return [_after_context(turn, quotes_facts) for turn in request.turns]


def tells_stories(request: Request) -> list[bool]:
    """For each of the user's messages, whether it is a story problem with nothing to look up."""
    asked = [turn for turn in request.turns if turn.role == "user"]
    has_table = _has_table(request)
    return [not (turn.excerpts or has_table) and is_story(turn.text) for turn in asked]


def _has_table(request: Request) -> bool:
    return any("pd.read_" in files for files in (request.files, *(turn.files for turn in request.turns)))


def _after_context(turn: Turn, quotes_facts: bool) -> Turn:
    """A message after its files and excerpts, where a small model heeds them best."""
    is_closed = is_question(turn.text) and not _OPEN_QUESTION.match(turn.text)
    is_fact = is_closed and turn.relevance == "likely" and len(turn.excerpts) < _FACT_CHARACTERS
    form = _FOR_A_FACT if quotes_facts and is_fact else _WITH_EXCERPTS[turn.relevance]
    text = form.format(excerpts=turn.excerpts, message=turn.text) if turn.excerpts else turn.text
    return Turn(turn.role, f"{turn.files}\n\n{text}" if turn.files else text, turn.results)


def needs_another_cell(turns: Sequence[Turn]) -> bool:
    """After an error, or a question's first cell that shows so little that the answer would be a guess."""
    if (cell := last_cell(turns)) is None:
        return False
    is_asked = len(turns) > 1 and turns[-2].role == "user" and is_question(turns[-2].text)
    return cell.failed or (is_asked and bool(_ELIDED.search(cell.output)))


def last_cell(turns: Sequence[Turn]) -> Result | None:
    """If a cell is what the turns end with."""
    return next((result for turn in turns[-1:] for result in turn.results[-1:] if result.call.name == CODE), None)


def cells_as_text(turns: Sequence[Turn], may_run_code: bool) -> list[Turn]:
    spelled = []
    for at, turn in enumerate(turns):
        if cell := last_cell([turn]):
            advice = _advice(cell, turns[max(0, at - 1) : at + 1], may_run_code or at < len(turns) - 1)
            spelled.append(Turn("assistant", f"{turn.text}\n\n{OPEN_CELL}{cell.call.arguments}{CLOSE_CELL}".lstrip()))
            spelled.append(Turn("user", f"Output:\n{_legible(cell)}\n\n{advice}"))
        else:
            spelled.append(turn)
    return spelled


def _legible(cell: Result) -> str:
    """A small model miscopies a long run of digits, and cuts off a statistic's decimals rather than round them."""
    if re.fullmatch(r"-?[1-9]\d{4,14}", cell.output):
        return f"{int(cell.output):,}"
    is_statistic = re.fullmatch(r"-?[1-9]\d{0,11}\.\d{8,}", cell.output) and re.search(r"\bdf", cell.call.arguments)
    return f"{float(cell.output):,.2f}" if is_statistic else cell.output


def _advice(cell: Result, turns: Sequence[Turn], may_run_code: bool) -> str:
    if cell.output == CHART:
        return _AFTER_CHART
    if cell.failed:
        return _AFTER_ERROR if may_run_code else _AFTER_LAST_ERROR
    return _AFTER_PART if may_run_code and needs_another_cell(turns) else _AFTER_OUTPUT


def results_as_text(turns: Sequence[Turn], may_run_code: bool = True) -> list[Turn]:
    """Outputs go ahead of the message that they serve; after it, a small model ignores them."""
    spelled: list[Turn] = []
    message, results = "", list[Result]()
    for turn in cells_as_text(turns, may_run_code):
        if not turn.results:
            spelled.append(turn)
            message, results = turn.text, []
            continue
        if not spelled or spelled[-1].role != "user":
            spelled.append(Turn("user"))
            message = next((earlier.text for earlier in reversed(spelled[:-1]) if earlier.role == "user"), GO_ON)
        results += turn.results
        lines = "\n".join(f"{r.call.name}({r.call.arguments}) returned: {r.output}" for r in results)
        spelled[-1] = Turn("user", _AFTER_RESULTS.format(results=lines, message=message))
    return spelled
