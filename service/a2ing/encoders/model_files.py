"""Finds a sentence model's files, in a folder or on Hugging Face, and reads its configuration."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub.errors import HFValidationError, RepositoryNotFoundError

from a2ing.errors import Unavailable, UserError

_GRAPHS = ("onnx/model.onnx", "model.onnx")
_CONFIGURATION = (
    "tokenizer.json",
    "tokenizer_config.json",
    "modules.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
)
_POOLINGS = {"mean": "mean_tokens", "cls": "cls_token", "max": "max_tokens", "last": "lasttoken"}
_MAX_TOKENS = 512

# The recommended model is taken from fixed commits, so that every installation gets the same
# digest. Its graph comes from an ONNX export, which mirrors without the original's also carry.
_PINNED = {
    "sentence-transformers/all-MiniLM-L6-v2": (
        ("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"),
        ("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9"),
    )
}


@dataclass(frozen=True)
class ModelFiles:
    graph: Path
    tokenizer: Path
    pooling: str
    max_tokens: int

    def digest(self) -> str:
        digest = hashlib.sha256(f"{self.pooling} {self.max_tokens}".encode())
        # A large graph keeps its weights beside it, in model.onnx_data.
        for path in (self.tokenizer, *sorted(self.graph.parent.glob(f"{self.graph.name}*"))):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return f"sha256:{digest.hexdigest()[:32]}"


def find(name: str) -> ModelFiles:
    if (folder := Path(name).expanduser()).is_dir():
        return _read(name, folder, folder)
    if name.startswith(("/", ".", "~")):
        raise UserError(f"the encoder's folder {name} does not exist")
    try:
        # The cache comes first, so that a restart needs no network.
        return _read(name, *_fetch(name, from_cache=True))
    except UserError, Unavailable:
        return _read(name, *_fetch(name, from_cache=False))


def _fetch(name: str, from_cache: bool) -> list[Path]:
    """The folders of the configuration and of the graph. A graph in the cache implies the rest."""
    sources = _PINNED.get(name, [(name, None)] * 2)
    wanted = [list(_CONFIGURATION), [f"{graph}*" for graph in _GRAPHS]]
    try:
        return [
            Path(
                huggingface_hub.snapshot_download(
                    repository, revision=commit, allow_patterns=files, local_files_only=from_cache
                )
            )
            for (repository, commit), files in zip(sources, wanted, strict=True)
        ]
    except RepositoryNotFoundError, HFValidationError:
        raise UserError(
            f"the encoder {name!r} is neither a folder nor a model on Hugging Face; a private or "
            "gated model needs HF_TOKEN"
        ) from None
    except Exception as error:  # the hub's errors, and those of whichever HTTP library it uses
        raise Unavailable(f"cannot download the model {name}: {error}") from error


def _read(name: str, folder: Path, graph_folder: Path) -> ModelFiles:
    graphs = [graph_folder / each for each in _GRAPHS if (graph_folder / each).is_file()]
    if not graphs or not (folder / "tokenizer.json").is_file():
        raise UserError(
            f"the model {name} needs tokenizer.json, and {' or '.join(_GRAPHS)}; export it with "
            "`optimum-cli export onnx`, and give that folder as the encoder"
        )
    for module in _json(folder / "modules.json"):
        if not module["type"].endswith(("Transformer", "Pooling", "Normalize")):
            raise UserError(f"the model {name} has a step that a2ing cannot run: {module['type']}")
    max_tokens = _json(folder / "sentence_bert_config.json").get("max_seq_length") or min(
        _MAX_TOKENS, _json(folder / "tokenizer_config.json").get("model_max_length", _MAX_TOKENS)
    )
    return ModelFiles(graphs[0], folder / "tokenizer.json", _pooling(name, folder), int(max_tokens))


def _pooling(name: str, folder: Path) -> str:
    config = _json(folder / "1_Pooling/config.json")
    modes = [
        key.removeprefix("pooling_mode_")
        for key, chosen in config.items()
        if key.startswith("pooling_mode_") and chosen
    ] or [config.get("pooling_mode", "mean")]
    for pooling, long_name in _POOLINGS.items():
        if modes in ([pooling], [long_name]):
            return pooling
    raise UserError(f"the model {name} pools its tokens in a way that a2ing cannot: {modes}")


def _json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes()) if path.is_file() else {}
    except ValueError as error:
        raise UserError(f"{path} is not valid JSON: {error}") from None
