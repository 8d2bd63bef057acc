import pytest
from hypothesis import settings

from offline_assistant.hub import models
from offline_assistant.retrieval.embedder import LocalEmbedder
from tests.support.scripted import ScriptedModel, WordEmbedder
from tests.support.stage import Stage

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def model():
    return ScriptedModel()


@pytest.fixture
def embedder():
    return WordEmbedder()


@pytest.fixture(scope="session")
def real_embedder():
    return LocalEmbedder(models.embedding_folder(), threads=2)


@pytest.fixture
def new_stage(tmp_path, model, embedder):
    """Makes an engine with the scripted parts, unless others are given."""
    made = []

    def make(settings=None, **parts):
        made.append(Stage(tmp_path / f"data{len(made)}", settings, **{"model": model, "embedder": embedder} | parts))
        return made[-1]

    yield make
    for stage in made:
        stage.close()
    for stage in made:
        stage.check_exchanges()


@pytest.fixture
def stage(new_stage):
    return new_stage()


@pytest.fixture
def client(stage):
    return stage.client
