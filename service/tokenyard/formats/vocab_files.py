"""The files that hold only a vocabulary: BERT's `vocab.txt`, and GPT-2's or CLIP's `vocab.json` with `merges.txt`.

They do not say how text is prepared. `tokenizer_config.json` does, if it is there; otherwise it is done as for
BERT, GPT-2 or CLIP.
"""

import re
from collections.abc import Iterable, Mapping

from msgspec.structs import asdict, replace

from tokenyard import spec
from tokenyard.errors import ArtifactError, UnsupportedError
from tokenyard.formats.content import DOWNLOAD_AGAIN, plain_content, read_json, read_lines, reading
from tokenyard.formats.files import is_merges
from tokenyard.formats.numbering import bytes_by_id, check_ids, merge_ids, text_by_id
from tokenyard.formats.patterns import split_for
from tokenyard.formats.sidecars import Config, Sidecars
from tokenyard.formats.spelling import ALPHABET
from tokenyard.formats.tokenizer_json import ModelOptions, build_bpe
from tokenyard.formats.wrappings import like_bert, like_llama, like_roberta

_BERT_TOKENS = {f"{role}_token": f"[{role.upper()}]" for role in ("unk", "cls", "sep", "pad", "mask")}
_ROBERTA_TOKENS = ("<s>", "</s>", "<pad>", "<unk>", "<mask>")
_LIKE_BERT = ("Bert", "DistilBert", "Electra", "MobileBert", "MPNet")
_LIKE_ROBERTA = ("Roberta", "Bart", "Longformer")
_CLIP_START, _CLIP_END = "<|startoftext|>", "<|endoftext|>"
_CLIP_PATTERN = r"<\|startoftext\|>|<\|endoftext\|>|'s|'t|'re|'ve|'m|'ll|'d|[\p{L}]+|[\p{N}]|[^\s\p{L}\p{N}]+"
_USE_TOKENIZER_JSON = "Add the model's tokenizer.json instead."


def read_vocab_lines(data: bytes) -> dict[str, int]:
    return {line.rstrip(): id for id, line in enumerate(read_lines(data))}


def read_vocab_txt(data: bytes, sidecars: Sidecars) -> spec.Spec:
    vocab = read_vocab_lines(data)
    config, named = sidecars.config, _BERT_TOKENS | sidecars.named_tokens
    style = like_roberta if _family(config, _LIKE_BERT) == "MPNet" else like_bert
    if named["unk_token"] not in vocab:
        raise ArtifactError(
            f"it is not JSON, .tiktoken or a SentencePiece model, and as a vocab.txt it lacks {named['unk_token']}. "
            "Check that it is a tokenizer's file, and whole."
        )
    lowercase = config.do_lower_case
    if lowercase is None:
        lowercase = not any(re.fullmatch("(##)?[A-Z][A-Za-z]*", token) for token in vocab)
    first, last = vocab.get(named["cls_token"]), vocab.get(named["sep_token"])
    return spec.Spec(
        model=spec.WordPiece(tokens=text_by_id(vocab), unknown_id=vocab[named["unk_token"]]),
        added_tokens=_added_tokens(vocab, named.values(), config),
        normalizers=(spec.BertNormalizer(True, config.tokenize_chinese_chars, config.strip_accents, lowercase),),
        pre_tokenizers=(spec.BertPreTokenizer(),),
        wrapping=spec.Wrapping() if first is None or last is None else style([first], [last]),
        decoders=(spec.WordPieceDecoder(),),
    )


def read_bpe_files(data: bytes, files: Mapping[str, bytes]) -> tuple[dict[str, int], list[tuple[int, int]]]:
    """A `vocab.json`, and the merges beside it."""
    vocab = read_json(data, dict[str, int], "it has no `model`, so it is no tokenizer.json; as a vocab.json it")
    merges_file = next(filter(is_merges, files), None)
    if merges_file is None and "|" in vocab and all(len(token) == 1 or token[:1] in "<[" for token in vocab):
        raise UnsupportedError(
            "it is a speech model's alphabet for CTC decoding, as in wav2vec2. That is not supported."
        )
    if merges_file is None:
        raise ArtifactError("a vocab.json needs its merges.txt. Put the two in one folder, under those names.")
    with reading(merges_file):
        lines = (line.strip(" \t") for line in read_lines(plain_content(files[merges_file])))
        merges = merge_ids(filter(None, lines), vocab)
        unmade = sum(len(token.removesuffix("</w>")) > 1 and token[0] not in "<[" for token in vocab) - len(merges)
        if unmade > 8 + len(vocab) // 200:
            raise ArtifactError(f"{unmade} tokens have no merge, so it is truncated. {DOWNLOAD_AGAIN}")
    return vocab, merges


def clip_spec(vocab: dict[str, int], merges: list[tuple[int, int]], unknown: str = _CLIP_END) -> spec.Spec:
    words = (spec.Split(spec.Pattern(regex=_CLIP_PATTERN), "Removed", invert=True), spec.ByteLevel())
    return spec.Spec(
        model=build_bpe(vocab, merges, ModelOptions(unk_token=unknown, end_of_word_suffix="</w>"), words),
        normalizers=(spec.NFC(), spec.Replace(spec.Pattern(regex=r"\s+"), " "), spec.Lowercase()),
        pre_tokenizers=words,
        decoders=(spec.ByteLevel(), spec.Replace(spec.Pattern("</w>"), " "), spec.StripDecoder(" ", 0, 1)),
    )


def read_vocab_json(data: bytes, files: Mapping[str, bytes], sidecars: Sidecars) -> spec.Spec:
    vocab, merges = read_bpe_files(data, files)
    config, named = sidecars.config, sidecars.named_tokens
    if {"a</w>", _CLIP_START, _CLIP_END} <= vocab.keys():
        _family(config, ("CLIP",))
        added = _added_tokens(vocab, (_CLIP_START, _CLIP_END), config)
        around = like_roberta([vocab[_CLIP_START]], [vocab[_CLIP_END]])
        return replace(clip_spec(vocab, merges), added_tokens=added, wrapping=around)
    family = _family(config, ("GPT2", "Qwen2", *_LIKE_ROBERTA))
    if sum(letter in vocab for letter in ALPHABET) < 200 or "a</w>" in vocab:
        raise UnsupportedError(
            f"it is not GPT-2's kind of byte-level BPE, and does not say how text is split. {_USE_TOKENIZER_JSON}"
        )
    usual_tokens = _ROBERTA_TOKENS if set(_ROBERTA_TOKENS) <= vocab.keys() else ("<|endoftext|>",)
    tokens, excluded = bytes_by_id(vocab)
    prefix_space, wrapping = bool(config.add_prefix_space), spec.Wrapping()
    if family in _LIKE_ROBERTA and {"<s>", "</s>"} <= vocab.keys():
        wrapping = like_roberta([vocab["<s>"]], [vocab["</s>"]])
        wrapping = replace(wrapping, trim_offsets=True, keeps_prefix_space=prefix_space)
    elif config.add_bos_token and named.get("bos_token") in vocab:
        wrapping = like_llama([vocab[named["bos_token"]]], [])
    return spec.Spec(
        model=spec.Bpe(tokens=tokens, excluded=excluded, merges=merges, byte_level=True),
        added_tokens=_added_tokens(vocab, [*usual_tokens, *named.values()], config),
        normalizers=(spec.NFC(),) if family == "Qwen2" else (),
        pre_tokenizers=split_for("qwen2") if family == "Qwen2" else (spec.ByteLevel(prefix_space),),
        wrapping=wrapping,
        decoders=(spec.ByteLevel(),),
    )


def _family(config: Config, known: tuple[str, ...]) -> str:
    family = re.sub("Tokenizer(Fast)?$", "", config.tokenizer_class or known[0])
    if family not in known:
        raise UnsupportedError(f"{config.tokenizer_class} prepares text in its own code. {_USE_TOKENIZER_JSON}")
    return family


def _added_tokens(vocab: Mapping[str, int], usual: Iterable[str], config: Config) -> tuple[spec.AddedToken, ...]:
    added = {
        vocab[name]: spec.AddedToken(vocab[name], name, lstrip=name == "<mask>") for name in usual if name in vocab
    }
    added |= {id: spec.AddedToken(id, **asdict(entry)) for id, entry in config.added_tokens_decoder.items()}
    check_ids([0, *added])
    return tuple(added.values())
