"""A real server on loopback, around scripted parts."""

from contextlib import closing, contextmanager

from offline_assistant.api.listener import bind
from offline_assistant.api.server import Server
from offline_assistant.engine import Engine
from offline_assistant.settings import Settings

KEY = "sk-test"


@contextmanager
def serving(folder, allowed_hosts=(), settings=None, **parts):
    with (
        closing(Engine(Settings.load(data_dir=folder, **settings or {}), **parts)) as engine,
        bind("127.0.0.1", 0) as listener,
        closing(Server(engine, listener, KEY, allowed_hosts)) as server,
    ):
        yield server
