"""What the name after `local:` stands for. Our own models are pinned to one revision, and to their files' hashes."""

from __future__ import annotations

import re
from difflib import get_close_matches
from pathlib import Path

from msgspec import Struct

from qalab.core.errors import ConfigError

_HUB_FILE = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/((?:\w[\w.+-]*/)*\w[\w.+-]*)", re.ASCII)
_CHOICES = "local, local:small, local:tiny, local:PATH.gguf or local:OWNER/REPOSITORY/FILE.gguf"


class HubFile(Struct, frozen=True):
    repository: str
    revision: str
    path: str
    size: int
    sha256: str | None

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


class Release(Struct, frozen=True):
    files: tuple[HubFile, ...]

    @property
    def title(self) -> str:
        return self.files[0].repository.partition("/")[2]

    @property
    def key(self) -> str:
        return f"{self.title}-{self.files[0].revision[:8]}"

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


CONFIG, TOKENIZER, WEIGHTS = "config.json", "tokenizer.json", "model.safetensors"


def _release(repository: str, revision: str, files: dict[str, tuple[int, str]]) -> Release:
    return Release(tuple(HubFile(repository, revision, path, size, sha256) for path, (size, sha256) in files.items()))


_SMOLLM_TOKENIZER = (2_104_556, "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c")

CHAT_MODELS = {
    "": _release(
        "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        "31b70e2e869a7173562077fd711b654946d38674",
        {
            CONFIG: (908, "994f50b16abb4ae00880baefe03c10260b5bd608d2bf586f7056ca05a534feea"),
            TOKENIZER: _SMOLLM_TOKENIZER,
            WEIGHTS: (3_422_777_952, "f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8"),
        },
    ),
    "small": _release(
        "HuggingFaceTB/SmolLM2-360M-Instruct",
        "a10cc1512eabd3dde888204e902eca88bddb4951",
        {
            CONFIG: (846, "224f72354f10d617a359cc82ad15a3c96e866b9b2ffadb81997eeea9e88e22ee"),
            TOKENIZER: _SMOLLM_TOKENIZER,
            WEIGHTS: (723_674_912, "e6bffe7435d7ddc10fd3b9a9efd429dafbacb1cb17015fb5562664e7532bf86e"),
        },
    ),
    "tiny": _release(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "12fd25f77366fa6b3b4b768ec3050bf629380bac",
        {
            CONFIG: (861, "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a"),
            TOKENIZER: _SMOLLM_TOKENIZER,
            WEIGHTS: (269_060_552, "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c"),
        },
    ),
}

ENTAILMENT_MODEL = _release(
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    {
        TOKENIZER: (8_656_646, "05402ffae6dd382a8491b1d29bfc139bec5d332662e86a026f433ce54c25c202"),
        WEIGHTS: (368_877_646, "06d6fd89edd4f97816831626daafbdb0b029cf63bae8edc0bccab1d64e2e7707"),
    },
)

SIMILARITY_GRAPH = "model_quantized.onnx"
SIMILARITY_MODEL = _release(
    "Xenova/all-MiniLM-L6-v2",
    "751bff37182d3f1213fa05d7196b954e230abad9",
    {
        TOKENIZER: (711_661, "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0"),
        f"onnx/{SIMILARITY_GRAPH}": (22_972_370, "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"),
    },
)


class HubName(Struct, frozen=True):
    repository: str
    path: str

    @property
    def title(self) -> str:
        return Path(self.path).stem


def resolve(name: str) -> Release | HubName | Path:
    if name in CHAT_MODELS:
        return CHAT_MODELS[name]
    if not name.lower().endswith(".gguf"):
        nearest = get_close_matches(name.lower(), filter(None, CHAT_MODELS), n=1)
        advice = f"Did you mean 'local:{nearest[0]}'?" if nearest else f"Choose from: {_CHOICES}"
        raise ConfigError(f"unknown embedded model {'local:' + name!r}. {advice}")
    try:
        path = Path(name).expanduser()
        # A misspelt file in a folder that exists is a mistake to report, not a name to send to the hub.
        if (on_hub := _HUB_FILE.fullmatch(name)) and not path.parent.is_dir():
            return HubName(on_hub[1], on_hub[2])
        if not path.is_file():
            raise ConfigError("no such model file. A file on Hugging Face is named OWNER/REPOSITORY/FILE.gguf", path)
        if not is_gguf(path):
            raise ConfigError("is not a GGUF file", path)
    except (OSError, RuntimeError) as error:
        raise ConfigError(f"cannot read the model file: {getattr(error, 'strerror', error)}", name) from None
    return path


def is_gguf(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == b"GGUF"
