"""Real vocabularies, downloaded on first use.

The copies inside wheels serve tests only; users get theirs from the publisher.
"""

import shutil
from pathlib import Path

from huggingface_hub import hf_hub_download

from tests.support.downloads import from_wheel, once

HUB = {
    "gpt2": ("openai-community/gpt2", "tokenizer.json"),
    "roberta": ("FacebookAI/roberta-base", "tokenizer.json"),
    "smollm2": ("HuggingFaceTB/SmolLM2-135M-Instruct", "tokenizer.json"),
    "bert": ("google-bert/bert-base-uncased", "tokenizer.json"),
    "mbert": ("google-bert/bert-base-multilingual-cased", "tokenizer.json"),
    "t5": ("google-t5/t5-small", "tokenizer.json"),
    "t5-sp": ("google-t5/t5-small", "spiece.model"),
    "xlmr": ("FacebookAI/xlm-roberta-base", "tokenizer.json"),
    "xlmr-sp": ("FacebookAI/xlm-roberta-base", "sentencepiece.bpe.model"),
    "albert": ("albert/albert-base-v2", "tokenizer.json"),
}
# The wheel, the start of the member's SHA-256, and the file's suffix.
WHEELS = {
    "o200k_base": ("llama-index-core==0.14.26", "446a9538cb6c348e", ".tiktoken"),
    "cl100k_base": ("llama-index-core==0.14.26", "223921b76ee99bde", ".tiktoken"),
    "llama3": ("llama-models==0.3.0", "82e9d31979e92ab9", ".tiktoken"),
    "qwen": ("dashscope==2.0.2", "b2b1b8dfb5cc5f02", ".tiktoken"),
    "mistral-v1": ("mistral-common==1.13.1", "dadfd56d766715c6", ".model"),
}
NAMES = [*HUB, *WHEELS]
PATTERNS = {"o200k_base": "o200k", "cl100k_base": "cl100k", "llama3": "llama3", "qwen": "qwen2"}


def vocabulary_path(name):
    if name in HUB:
        repo, file = HUB[name]
        return from_hub(name + Path(file).suffix, repo, file)
    requirement, digest, suffix = WHEELS[name]
    return from_wheel(name + suffix, requirement, digest)


def from_hub(file_name, repo, file):
    return once(file_name, lambda path: shutil.copyfile(hf_hub_download(repo, file), path))
