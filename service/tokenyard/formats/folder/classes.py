"""The tokenizer classes of `transformers` that we match, and the special tokens that each brings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from tokenyard import spec
from tokenyard.errors import ArtifactError, UnsupportedError
from tokenyard.formats.folder import pipelines
from tokenyard.formats.folder.settings import Settings
from tokenyard.formats.folder.vocabulary import Model, Scored, Vocabulary
from tokenyard.formats.numbering import check_reserved
from tokenyard.formats.sidecars import CONFIG, TokenEntry
from tokenyard.formats.wrappings import Style, like_bert, like_llama, like_roberta, like_t5, like_whisper

GENERIC = "TokenizersBackend"  # It takes a `tokenizer.json` as it is.

Around = tuple[Sequence[str], Sequence[str]]


@dataclass(frozen=True)
class TokenizerClass:
    model: Model
    build: Callable[[Vocabulary, Settings], spec.Spec]
    defaults: Mapping[str, str]
    around: Callable[[Settings], Around] | None = None
    """The tokens before and after a text. With None, the `tokenizer.json` or else `add_bos_token` decides."""
    renumber: Callable[[Scored, Settings], Scored] | None = None
    """Turns the pieces of a `.model` file into the model's vocabulary."""
    extra_tokens: Callable[[list[TokenEntry], Settings], list[TokenEntry]] | None = None
    """Completes the list of special tokens that have no role."""
    pair_style: Style = like_llama  # How it joins a pair, wherever `around` decides.
    around_is_fallback: bool = False  # The `tokenizer.json` or `add_bos_token` decides, if there is one.
    resets_named_tokens: bool = False  # It adds them once more, without their options.
    resets_extra_tokens: bool = False
    mask_takes_space: bool = False
    trims_offsets: bool = False


def around_by_flags(settings: Settings) -> Around:
    before, after = (
        [token] if (token := settings.token(f"{role}_token")) and settings.option(f"add_{role}_token", False) else []
        for role in ("bos", "eos")
    )
    return before, after


def wrapping_of(around: Around, ids: Mapping[str, int], style: Style = like_llama) -> spec.Wrapping:
    before, after = around
    if missing := [token for token in (*before, *after) if token not in ids]:
        raise ArtifactError(f"its class puts {missing[0]!r} around a text, which is no token. Check {CONFIG}.")
    return style([ids[token] for token in before], [ids[token] for token in after])


def _cls_and_sep(settings: Settings) -> Around:
    return [settings.token("cls_token")], [settings.token("sep_token")]


def _bos_and_eos(settings: Settings) -> Around:
    return [settings.token("bos_token")], [settings.token("eos_token")]


def _only_eos(settings: Settings) -> Around:
    return [], [settings.token("eos_token")]


def _around_whisper(settings: Settings) -> Around:
    language, task = settings.option("language", "").lower(), settings.option("task", "")
    if len(language) > 3 or language == "lao":
        raise UnsupportedError(f"WhisperTokenizer's language {language!r} is not supported. Set its code, like 'en'.")
    timestamps = "" if settings.option("predict_timestamps", False) else "notimestamps"
    prompt = [f"<|{word}|>" for word in ("startoftranscript", language, task, timestamps) if word]
    return prompt, [settings.token("eos_token")]


def _t5_sentinels(settings: Settings) -> list[str]:
    count = settings.option("extra_ids", 100)
    check_reserved(count, f"extra_ids in {CONFIG}")
    return [f"<extra_id_{number}>" for number in range(count)]


def _renumber_t5(pieces: Scored, settings: Settings) -> Scored:
    return pieces + [(token, 0.0) for token in reversed(_t5_sentinels(settings))]


def _t5_extra_tokens(listed: list[TokenEntry], settings: Settings) -> list[TokenEntry]:
    has_sentinels = any("<extra_id_" in token.content for token in listed)
    return listed if has_sentinels else listed + [TokenEntry(token) for token in _t5_sentinels(settings)]


def _renumber_xlm_roberta(pieces: Scored, settings: Settings) -> Scored:
    """fairseq put four tokens of its own where the file has three."""
    *first, mask = ((settings.token(f"{role}_token"), 0.0) for role in ("bos", "pad", "eos", "unk", "mask"))
    return [*first, *pieces[3:], mask]


def _renumber_camembert(pieces: Scored, settings: Settings) -> Scored:
    pad, unknown, mask = ((settings.token(f"{role}_token"), 0.0) for role in ("pad", "unk", "mask"))
    return [("<s>NOTUSED", 0.0), pad, ("</s>NOTUSED", 0.0), unknown, ("<unk>NOTUSED", -100.0), *pieces[1:], mask]


def _camembert_extra_tokens(listed: list[TokenEntry], _settings: Settings) -> list[TokenEntry]:
    return listed or [TokenEntry(f"{token}NOTUSED") for token in ("<s>", "</s>", "<unk>")]


def _roles(**tokens: str) -> dict[str, str]:
    return {f"{role}_token": token for role, token in tokens.items()}


_END = "<|endoftext|>"
_GPT2 = _roles(bos=_END, eos=_END, unk=_END)
_QWEN = _roles(eos=_END, unk=_END, pad=_END)
_LLAMA = _roles(bos="<s>", eos="</s>", unk="<unk>")
_GEMMA = _roles(bos="<bos>", eos="<eos>", unk="<unk>", pad="<pad>", mask="<mask>")
_T5 = _roles(eos="</s>", unk="<unk>", pad="<pad>")
_BERT = _roles(unk="[UNK]", sep="[SEP]", pad="[PAD]", cls="[CLS]", mask="[MASK]")
_DEBERTA = _BERT | _roles(bos="[CLS]", eos="[SEP]")
_ALBERT = _DEBERTA | _roles(unk="<unk>", pad="<pad>")
_ROBERTA = _LLAMA | _roles(sep="</s>", pad="<pad>", cls="<s>", mask="<mask>")
_COHERE = _roles(bos="<BOS_TOKEN>", eos="<|END_OF_TURN_TOKEN|>", unk="<UNK>", sep="<SEP>", pad="<PAD>", cls="<CLS>")

CLASSES = {
    "AlbertTokenizer": TokenizerClass(
        "Unigram", pipelines.albert, _ALBERT, _cls_and_sep, pair_style=like_bert, around_is_fallback=True
    ),
    "BertTokenizer": TokenizerClass("WordPiece", pipelines.bert, _BERT, _cls_and_sep, pair_style=like_bert),
    "CamembertTokenizer": TokenizerClass(
        "Unigram",
        pipelines.camembert,
        _ROBERTA,
        _bos_and_eos,
        _renumber_camembert,
        _camembert_extra_tokens,
        pair_style=like_roberta,
        mask_takes_space=True,
    ),
    "CLIPTokenizer": TokenizerClass(
        "BPE", pipelines.clip, _QWEN | _roles(bos="<|startoftext|>"), _bos_and_eos, pair_style=like_roberta
    ),
    "CohereTokenizer": TokenizerClass(
        "BPE", pipelines.cohere, _COHERE | _roles(mask="<MASK_TOKEN>"), resets_extra_tokens=True
    ),
    "DebertaV2Tokenizer": TokenizerClass("Unigram", pipelines.deberta_v2, _DEBERTA, _cls_and_sep, pair_style=like_bert),
    "GemmaTokenizer": TokenizerClass("BPE", pipelines.gemma, _GEMMA),
    "GPT2Tokenizer": TokenizerClass("BPE", pipelines.gpt2, _GPT2),
    "GPTNeoXTokenizer": TokenizerClass("BPE", pipelines.gpt_neox, _GPT2 | _roles(pad="<|padding|>"), around_by_flags),
    "LlamaTokenizer": TokenizerClass("BPE", pipelines.llama, _LLAMA),
    "MPNetTokenizer": TokenizerClass(
        "WordPiece",
        pipelines.bert,
        _ROBERTA | _roles(unk="[UNK]"),
        _cls_and_sep,
        pair_style=like_roberta,
        mask_takes_space=True,
    ),
    "Qwen2Tokenizer": TokenizerClass(
        "BPE", partial(pipelines.qwen, "qwen2"), _QWEN, resets_named_tokens=True, resets_extra_tokens=True
    ),
    "Qwen3_5Tokenizer": TokenizerClass("BPE", partial(pipelines.qwen, "qwen3.5"), _QWEN),
    "RobertaTokenizer": TokenizerClass(
        "BPE", pipelines.gpt2, _ROBERTA, _cls_and_sep, pair_style=like_roberta, trims_offsets=True
    ),
    "T5Tokenizer": TokenizerClass(
        "Unigram", pipelines.t5, _T5, _only_eos, _renumber_t5, _t5_extra_tokens, pair_style=like_t5
    ),
    "WhisperTokenizer": TokenizerClass("BPE", pipelines.gpt2, _GPT2, _around_whisper, pair_style=like_whisper),
    "XLMRobertaTokenizer": TokenizerClass(
        "Unigram", pipelines.xlm_roberta, _ROBERTA, _bos_and_eos, _renumber_xlm_roberta, pair_style=like_roberta
    ),
}
