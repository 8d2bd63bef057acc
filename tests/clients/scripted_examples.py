"""Runs examples a to g through `exec` on the given Python, with a scripted model. Prints what each printed, as JSON."""

import json
import socket
import subprocess
import sys
from pathlib import Path

from tests.support.documents import pdf
from tests.support.places import COMMAND, ROOT, clean_environment
from tests.support.scripted import ScriptedModel, WordEmbedder
from tests.support.serving import serving

python, folder = sys.argv[1], Path(sys.argv[2])
assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == [], (
    "this is no empty network"
)
model, printed = ScriptedModel(), {}
weather = "get_current_weather"
(folder / "plan.pdf").write_bytes(
    pdf(*(f"Page {n} is about rule {n}." for n in range(110)), "Acupuncture is covered up to $25.")
)


def run(example, *arguments):
    command = [*COMMAND, "exec", "--data-dir", folder / "data", "--", python, ROOT / "examples" / example, *arguments]
    done = subprocess.run(command, cwd=folder, env=clean_environment(), capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    printed[example[0]] = printed.get(example[0], "") + done.stdout


with serving(folder / "data", model=model, embedder=WordEmbedder()):
    model.say("It calls itself.").say("Recursion.")
    run("a_poem.py")
    printed["a"] += f"seen: {model.last_request.turns[1].text}"
    model.say("It is covered up to $25.")
    run("b_pdf_question.py", "plan.pdf", "How much of acupuncture is covered?")
    model.run_code("%run calculator.py").run_code("from sympy import *\nsolve('3*x + 11 - 14')").say("x = 1")
    run("c_math_tutor.py")
    model.call(("getCurrentWeather", {"location": "San Francisco"}), ("getNickname", {"location": "Los Angeles"})).say(
        "Sunny."
    )
    model.call(("send_email", {"quote": "千里之行，始于足下。"})).say("已发送。")
    run("d_functions.py")
    model.say("学校の古いピアノの中です。").call(("book_ticket", {"day": "金曜日"})).say("予約しました。")
    model.run_code(
        "pd.read_csv('/mnt/data/登場人物 一覧.csv')[['名前', '年齢']].to_csv('characters.csv', index=False)"
    ).say("どうぞ。")
    model.run_code("pd.read_csv('/mnt/data/characters.csv').head()").say("以上です。")
    run("e_all_tools.py")
    run("f_make_assistant.py")
    model.say("At 9:30.")
    run("f_use_assistant.py")
    printed["f"] += f"seen: {model.last_request.system}"
    model.call((weather, {"location": "Boston"})).say("Cold.")
    model.call(*((weather, {"location": city}) for city in ("San Francisco", "Tokyo", "Paris"))).say("Mixed.")
    run("g_chat_functions.py")
    printed["g"] += (
        f"seen: {len(model.last_request.turns[-1].results)} results, {len(model.last_request.functions)} tools"
    )
print(json.dumps(printed))
