import json
import os
import subprocess
import sys

import numpy as np
import pytest

from a2ing import encoders
from a2ing.encoders import model_files
from a2ing.errors import UserError

pytestmark = pytest.mark.slow

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
TEXTS = ["My card has not arrived", "Still waiting for my card", "What is the exchange rate?"]


@pytest.fixture
def folder(tmp_path):
    files = model_files.find(MINILM)
    (tmp_path / "model.onnx").symlink_to(files.graph)
    (tmp_path / "tokenizer.json").symlink_to(files.tokenizer)
    (tmp_path / "sentence_bert_config.json").write_text('{"max_seq_length": 256}')
    return tmp_path


def test_minilm_works_by_name_with_the_same_digest_everywhere():
    encoder = encoders.load(MINILM, digest="sha256:e55ad9d4e8eea24fff4530913fa7c0ed")
    late, waiting, rate = encoder.encode(TEXTS)
    assert encoder.dimension == 384
    assert np.linalg.norm(late) == pytest.approx(1)
    assert late @ waiting > 0.7 > 0.3 > late @ rate


def test_a_folder_gives_the_same_vectors_whatever_the_batch(folder):
    texts = [*TEXTS, "", "word " * 3000, TEXTS[0], "My card has not expired"]
    by_name, by_folder = encoders.load(MINILM), encoders.load(str(folder))
    one_by_one = np.vstack([by_folder.encode([text]) for text in texts])
    assert by_folder.digest == by_name.digest
    assert np.allclose(by_name.encode(texts), one_by_one, rtol=0, atol=1e-6)
    assert by_name.encode([]).shape == (0, 384)


def test_other_pooling_is_another_model(folder):
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_cls_token": True}))
    mean = encoders.load(MINILM)
    assert not np.allclose(encoders.load(str(folder)).encode(TEXTS), mean.encode(TEXTS), atol=0.01)
    with pytest.raises(UserError, match="not the one that the model learned with"):
        encoders.load(str(folder), digest=mean.digest)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("model.onnx", None, "optimum-cli"),
        ("model.onnx", "version https://git-lfs.github.com/spec/v1", "cannot run the model"),
        ("modules.json", '[{"type": "sentence_transformers.models.Dense"}]', "Dense"),
        ("modules.json", "{", "not valid JSON"),
    ],
)
def test_a_folder_that_cannot_be_run_says_why(folder, name, content, cause):
    (folder / name).unlink(missing_ok=True)
    if content:
        (folder / name).write_text(content)
    with pytest.raises(UserError, match=cause):
        encoders.load(str(folder))


def test_without_the_hub_the_cache_serves_and_an_empty_one_is_an_outage(tmp_path):
    def load(**environment):
        code = f"from a2ing import encoders; encoders.load({MINILM!r})"
        offline = os.environ | {"HF_HUB_OFFLINE": "1"} | environment
        return subprocess.run([sys.executable, "-c", code], env=offline, capture_output=True)

    encoders.load(MINILM)
    assert load().returncode == 0
    assert b"errors.Unavailable: cannot download" in load(HF_HUB_CACHE=str(tmp_path)).stderr
