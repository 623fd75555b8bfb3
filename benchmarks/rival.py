"""Print the median milliseconds of mempalace's warm, in-process search. See speed.py.

Runs on an interpreter that has `mempalace`, `tokenizers<1` and `huggingface_hub`.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from huggingface_hub import hf_hub_download

job = json.load(sys.stdin)
work = Path(job["work"])
model = work / ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx"
for name in (
    "config.json",
    "special_tokens_map.json",
    "tokenizer_config.json",
    "tokenizer.json",
    "vocab.txt",
):
    hf_hub_download("Xenova/all-MiniLM-L6-v2", name, local_dir=model)
shutil.copy(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx", local_dir=model), model)
os.environ |= {"HOME": str(work), "ANONYMIZED_TELEMETRY": "False"}
palace = work / "palace"
if not palace.exists():
    notes = shutil.copytree(job["notes"], work / "notes", dirs_exist_ok=True)
    mine = [sys.executable, "-m", "mempalace", "--palace", palace, "mine", notes, "--no-gitignore"]
    subprocess.run(mine, check=True, stdout=sys.stderr)

from mempalace.searcher import search_memories  # noqa: E402  (it reads HOME when imported)

times = []
for prompt in job["prompts"] * 2:
    started = time.perf_counter()
    found = search_memories(prompt, str(palace), n_results=3)
    times.append(1e3 * (time.perf_counter() - started))
    assert found["results"], found
print(statistics.median(times[len(job["prompts"]) :]))
