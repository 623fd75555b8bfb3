import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from harness import Client
from orrery.app.operations.installing import compile_source
from orrery.text.encoder import Encoder, model_folder
from orrery.text.lexicon import prepare_dictionary
from orrery.text.prepare import prepare_model
from world import EXAMPLES, ROOT, SHARED_CACHE, World

_common = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=100, derandomize=True, **_common)
settings.register_profile("fuzz", max_examples=20_000, **_common)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.fixture(scope="session")
def encoder():
    compile_source()
    profile = prepare_model(SHARED_CACHE, "", print)
    prepare_dictionary(SHARED_CACHE)
    return Encoder(model_folder(SHARED_CACHE, ""), profile)


@pytest.fixture(scope="session")
def closeness(encoder):
    return encoder.comparer()


@pytest.fixture
def world(tmp_path, encoder):
    made = World(tmp_path)
    yield made
    made.close()


@pytest.fixture(scope="session")
def example_vectors(tmp_path_factory, encoder):
    """The examples' passages as the index stores them. Each shop then has nothing to embed."""
    first = World(tmp_path_factory.mktemp("examples")).examples()
    database = first.storage.indexer(first.scope).tables.db
    rows = database.rows("SELECT whole, mean, hash FROM passages")
    first.close()
    return rows


@pytest.fixture
def shop(world, example_vectors):
    shutil.copytree(EXAMPLES, world.shelf, dirs_exist_ok=True)
    indexer = world.storage.indexer(world.scope)
    indexer.encoder()
    indexer.corpus(world.scope.shelves, None)
    with indexer.tables.db.transaction():
        for row in example_vectors:
            indexer.tables.db.write("UPDATE passages SET whole = ?, mean = ? WHERE hash = ?", *row)
    world.snapshot()
    return world


@pytest.fixture
def bare_client(world):
    """The client from npm, in the world's home, with nothing of this machine's environment."""
    found = sorted((ROOT / "tests/client/node_modules").glob("@anthropic-ai/claude-code-*/claude"))
    if not found:
        assert not os.environ.get("CI"), "scripts/check installs the client"
        pytest.skip("the client is not installed; scripts/check does so if there is npm")
    programs = world.base / "bin"
    programs.mkdir()
    (programs / "claude").symlink_to(found[0])
    world.env |= {
        "PATH": f"{programs}:/usr/bin:/bin",
        "LC_ALL": "C.UTF-8",
        "SHELL": shutil.which("bash"),
        "CLAUDE_CONFIG_DIR": str(world.user / ".claude"),
        "ANTHROPIC_API_KEY": "dummy-key",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
    }
    return Client(world.project, world.env)


@pytest.fixture
def old_client(bare_client, world):
    """Version 2.1.138, the last that drops a hook's `args`."""
    [found] = (ROOT / "tests/client/node_modules/old-client").glob("*/*/claude-code-*/claude")
    (world.base / "bin/claude").unlink()
    (world.base / "bin/claude").symlink_to(found)
    return bare_client


@pytest.fixture
def plugin(world):
    """The plugin as a clone has it, without this checkout's environments."""
    skip = shutil.ignore_patterns(".git", ".*cache", ".venv*", "tests", "benchmarks", ".hypothesis")
    return shutil.copytree(ROOT, world.base / "Zoë 的 plugin", symlinks=True, ignore=skip)


@pytest.fixture
def client(bare_client, plugin):
    bare_client.install(plugin)
    return bare_client
