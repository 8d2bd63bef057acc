"""The decoder, scheduler and prefix cache, on a context whose logits depend on every token before."""

import threading
import zlib
from queue import SimpleQueue

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from offline_assistant.errors import Cancelled
from offline_assistant.inference import scheduler, speculation
from offline_assistant.inference.decoder import Decoder, Job
from offline_assistant.inference.prefix_cache import MAX_SNAPSHOTS, PrefixCache
from offline_assistant.inference.text_stream import TextStream


def next_token(tokens):
    return zlib.crc32(bytes(tokens)) % 3


class HashContext:
    def __init__(self, size=400, can_rewind=True, next_token=next_token):
        self.next_token = next_token
        self.size, self.can_rewind = size, can_rewind
        self.slots = {slot: [] for slot in range(scheduler.SLOTS)}
        self.batches = []

    def decode(self, parts):
        self.batches.append(parts)
        for part in parts:
            assert part.position == len(self.slots[part.slot])
            self.slots[part.slot] += part.tokens
        self._check_room()
        return [
            [np.eye(3)[self.next_token(self.slots[part.slot][: -back or None])] for back in range(part.outputs)][::-1]
            for part in parts
        ]

    def truncate(self, slot, length):
        assert self.can_rewind or length in (0, len(self.slots[slot]))
        del self.slots[slot][length:]

    def save(self, slot):
        return np.array(self.slots[slot], np.uint8)

    def restore(self, slot, state):
        self.slots[slot] = state.tolist()
        return sum(map(len, self.slots.values())) <= self.size

    def close(self):
        pass

    def _check_room(self):
        assert sum(map(len, self.slots.values())) <= self.size


def submit(decoder, prompt, count, cancel=None, **fields):
    """Returns the job, and a function that waits for what it wrote."""
    written, ended = [], SimpleQueue()

    def program():
        logits = yield prompt
        for _ in range(count):
            written.append(int(logits.argmax()))
            logits = yield written[-1:]

    job = Job(program(), ended.put, (cancel or threading.Event()).is_set, **fields)
    decoder.submit(job)
    return job, lambda: ended.get(timeout=20) or written


def alone(prompt, count):
    tokens = list(prompt)
    for _ in range(count):
        tokens.append(next_token(tokens))
    return tokens[len(prompt) :]


_jobs = st.tuples(st.integers(0, 2), st.integers(1, 200), st.integers(0, 2), st.integers(0, 180))


@given(st.lists(st.lists(_jobs, min_size=1, max_size=6), max_size=4), st.booleans(), st.sampled_from([0, 500, 10**6]))
def test_sharing_the_context_never_changes_a_reply(waves, can_rewind, cache_bytes):
    decoder = Decoder(HashContext(can_rewind=can_rewind), PrefixCache(cache_bytes, can_rewind))
    try:
        for wave in waves:
            asked = [([stem] * length + [tail], count) for stem, length, tail, count in wave]
            waits = [submit(decoder, prompt, count, checkpoints=(20, len(prompt) - 1))[1] for prompt, count in asked]
            assert [wait() for wait in waits] == [alone(*pair) for pair in asked]
    finally:
        decoder.close()


def test_state_outlives_another_thread_until_it_is_forgotten():
    decoder = Decoder(HashContext(), PrefixCache(10**6, True))

    def cached(prompt, owner):
        job, wait = submit(decoder, prompt, 0, owner=owner)
        wait()
        return job.cached_tokens

    assert [cached([1] * 100, "a"), cached([2] * 100, "b"), cached([1] * 110, "a"), cached([2] * 110, "b")] == [
        0,
        0,
        100,
        100,
    ]
    decoder.forget("a")
    assert [cached([1] * 120, "a"), cached([2] * 120, "b")] == [0, 110]
    decoder.close()


def test_concurrent_jobs_share_batches_and_one_can_be_cancelled():
    context, cancel = HashContext(size=10**6), threading.Event()
    decoder = Decoder(context, PrefixCache(0, True))
    _, endless = submit(decoder, [0], 10**5, cancel)
    assert submit(decoder, [1] * 2000, 5)[1]() == alone([1] * 2000, 5)
    cancel.set()

    assert isinstance(endless(), Cancelled)
    assert max(map(len, context.batches)) == 2
    assert max(sum(len(part.tokens) for part in batch) for batch in context.batches) <= scheduler.MAX_BATCH
    decoder.close()


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=scheduler.SLOTS), st.integers(16, 512))
def test_every_sequence_moves_and_the_batch_is_full(pending, size):
    shares = scheduler.share_batch(pending, size)
    assert all(1 <= share <= count for share, count in zip(shares, pending, strict=True))
    assert sum(shares) == min(size, sum(pending))


def test_the_cache_drops_what_was_used_longest_ago():
    cache, state = PrefixCache(max_bytes=20, can_rewind=True), np.zeros(10, np.uint8)
    cache.add([1, 1], state, "")
    cache.add([2, 2], state, "")
    assert cache.find([1, 1, 9], 0)
    cache.add([3, 3], state, "")
    assert [bool(cache.find([stem, stem, 9], 0)) for stem in (1, 2, 3)] == [True, False, True]


def test_one_off_prompts_do_not_pile_up_in_the_cache():
    cache = PrefixCache(max_bytes=10**9, can_rewind=True)
    for stem in range(MAX_SNAPSHOTS + 1):
        cache.add([stem, stem], np.zeros(10, np.uint8), "")
    assert [bool(cache.find([stem, stem, 9], 0)) for stem in (0, 1, MAX_SNAPSHOTS)] == [False, True, True]


@given(st.text("ab<>日 \n", max_size=30), st.integers(1, 5))
def test_text_stops_at_a_marker_however_its_bytes_arrive(text, size):
    stream, data, shown = TextStream(["<a>"]), text.encode(), ""
    for start in range(0, len(data), size):
        shown += "" if stream.marker else stream.feed(data[start : start + size])
    assert shown + stream.finish() == text.partition("<a>")[0].strip()


def test_a_reply_that_copies_its_prompt_takes_few_batches():
    context = HashContext(next_token=lambda tokens: tokens[-3])
    decoder = Decoder(context, PrefixCache(0, True))
    assert submit(decoder, [0, 1, 2] * 9, 90)[1]() == [0, 1, 2] * 30
    drafted = len(context.batches)
    assert submit(decoder, [0, 1, 2] * 9, 90, may_draft=False)[1]() == [0, 1, 2] * 30
    assert drafted < len(context.batches) - drafted == 91
    decoder.close()


def test_drafting_stops_where_wide_batches_gain_nothing():
    drafter, guessed = speculation.Drafter(), speculation.guess([*range(30), *range(8)])
    assert list(drafter.worth_drafting(guessed, 1))[:3] == [8, 9, 10]
    for width in [*range(1, speculation.MAX_DRAFT + 2)] * 9:
        drafter.learn_cost(width, 0.1 * width)
    assert not drafter.worth_drafting(guessed, 1)


def test_reading_ahead_gives_way_at_the_next_batch_and_its_work_is_kept():
    context, later = HashContext(size=10**5), []
    decoder = Decoder(context, PrefixCache(10**6, True))

    def arrive(done, cached):
        if done and not later:
            later.append(submit(decoder, [1] * 5000, 3))

    assert isinstance(submit(decoder, [1] * 5000, 0, is_background=True, on_progress=arrive)[1](), Cancelled)
    [(job, wait)] = later
    assert wait() == alone([1] * 5000, 3)
    assert job.cached_tokens == len(context.batches[0][0].tokens) == scheduler.LEAST_BATCH
    decoder.close()


def test_a_draft_leaves_room_for_what_an_idle_slot_holds():
    context = HashContext(next_token=lambda tokens: 0)
    decoder = Decoder(context, PrefixCache(0, True))
    _, long = submit(decoder, [0] * 20, 370)
    _, short = submit(decoder, [1] * 100, 2)
    assert (short(), long()) == ([0] * 2, [0] * 370)
    decoder.close()
