"""Loading that is done once, rather than in each test and in each process that `forking` forks.

The model's graph takes half of a short command's time to load, so all worlds whose cache links to
the shared model run the same session of it. It has no threads, and so outlasts a fork.
"""

import gc
import os
from pathlib import Path

import onnxruntime

from orrery.core.serializing import from_json, to_json
from orrery.core.settings import Settings
from orrery.index.analysis import analyse
from orrery.notes.note import parse_note
from orrery.text.encoder import Encoder, model_folder, read_profile
from orrery.text.lexicon import segment

SHARED_CACHE = Path(__file__).resolve().parent.parent / ".cache/orrery"
_MODEL = model_folder(SHARED_CACHE, "")
_load_session = onnxruntime.InferenceSession
_shared = []


def _session(path, *arguments, **options):
    if os.path.realpath(path) != os.path.realpath(_MODEL / "encoder.onnx"):
        return _load_session(path, *arguments, **options)
    if not _shared:
        _shared.append(_load_session(path, *arguments, **options))
    return _shared[0]


def _use_what_loads_on_demand():
    data = b"---\nname: note\n---\nNever run `git push`; see [[other]]."
    entry = analyse(*parse_note("note.md", data), data, ()).entry
    from_json(type(entry), to_json(entry))
    Settings()
    if profile := read_profile(_MODEL):
        Encoder(_MODEL, profile)
        segment("锁文件", SHARED_CACHE)


onnxruntime.InferenceSession = _session
_use_what_loads_on_demand()
gc.freeze()
