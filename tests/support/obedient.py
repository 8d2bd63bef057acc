"""A scripted model for trials with many clients: each message says what its reply is, and nothing is kept."""

from offline_assistant.errors import Cancelled
from offline_assistant.inference.model import CODE, Call, Done, Text, Turn
from tests.support.scripted import ScriptedModel


class ObedientModel(ScriptedModel):
    """`run CODE` runs a cell, `call` calls the first function, and `count N` writes N words at 200 a second.

    After a tool it repeats the output, after a search the last line found, and otherwise the message.
    """

    def reply(self, request, cancel):
        turn = (request.turns or [Turn("user")])[-1]
        result = turn.results[-1] if turn.results else None
        order, _, rest = ("", "", "") if result else turn.text.partition(" ")
        calls = {"run": Call(CODE, rest), "call": request.functions and Call(request.functions[0].name, "{}")}
        if order == "count":
            for number in range(int(rest)):
                if cancel.wait(0.005):
                    raise Cancelled
                yield Text(f"{number} ")
        elif not calls.get(order):
            yield Text((result.output if result else turn.excerpts.rpartition("\n")[2] or turn.text)[:400])
        yield Done(calls=(calls[order],) if calls.get(order) else (), prompt_tokens=1, completion_tokens=1)

    def prepare(self, request, should_stop, *, awaits_message):
        pass

    def forget(self, owner):
        pass
