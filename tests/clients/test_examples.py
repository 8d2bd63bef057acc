import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.places import OFFLINE, ROOT, clean_environment, environment_with

EXPECTED = {
    "a": ["assistant: Recursion.", "seen: It calls itself."],
    "b": [r"\$25\.【(0:)?0†source】", r"source: .* plan.pdf: Acupuncture is covered up to \$25\."],
    "c": [r"input\(\) is not available", r"logs: \[1\]", "assistant: x = 1"],
    "d": [
        "call: getCurrentWeather.*\ncall: getNickname",
        'call: send_email {"quote": "千里之行，始于足下。"}',
        "已发送",
    ],
    "e": [
        "source: .* 物語 あらすじ.txt: ハナは灯台の鍵を",
        "call: book_ticket",
        "downloaded: characters.csv",
        "4 +黒田 +58\nassistant",
    ],
    "f": ["assistant: At 9:30.", "seen: You answer for Blue Kettle Books"],
    "g": ["assistant: Cold.", "assistant: Mixed.", "seen: 3 results, 0 tools"],
}


@pytest.mark.skipif(not (shutil.which("unshare") and shutil.which("ip")), reason="needs Linux's unshare and iproute2")
@pytest.mark.parametrize(
    "requirements", [("openai==1.2.4", "httpx<0.28"), ("openai==1.3.9", "httpx<0.28"), ("openai",)], ids=lambda r: r[0]
)
def test_2023_programs_run_unchanged_with_no_route_outside(requirements, tmp_path):
    driver = [sys.executable, "-m", "tests.clients.scripted_examples", environment_with(*requirements), tmp_path]
    done = subprocess.run(
        [*OFFLINE, *driver], cwd=ROOT, env=clean_environment(), capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr

    printed = json.loads(done.stdout)
    assert [
        (name, pattern, printed[name])
        for name in EXPECTED
        for pattern in EXPECTED[name]
        if not re.search(pattern, printed[name])
    ] == []
    assert (tmp_path / "characters.csv").read_text("utf-8").startswith("名前,年齢\nハナ,12\n")
