"""Puts a folder's tokenizer together: its class's pipeline, its added tokens, and the tokens around a text."""

from collections.abc import Mapping

from msgspec.structs import replace

from tokenyard import spec
from tokenyard.errors import UnsupportedError
from tokenyard.formats.content import read_json
from tokenyard.formats.detection import Format
from tokenyard.formats.folder.classes import CLASSES, GENERIC, TokenizerClass, around_by_flags, wrapping_of
from tokenyard.formats.folder.settings import Settings
from tokenyard.formats.folder.vocabulary import TokenizerJson, Vocabulary, as_entry
from tokenyard.formats.patterns import split_for
from tokenyard.formats.sidecars import CONFIG, Sidecars, TokenEntry
from tokenyard.formats.tokenizer_json import number_added_tokens, read_pad_id, read_tokenizer_json_and_vocab
from tokenyard.formats.vocab_files import read_bpe_files, read_vocab_json, read_vocab_lines, read_vocab_txt


def read_folder(name: str, format: Format, data: bytes, files: Mapping[str, bytes], sidecars: Sidecars) -> spec.Spec:
    """The tokenizer that the class called `name` makes from a folder, whose main file holds `data`."""
    if name != GENERIC and name not in CLASSES:
        raise UnsupportedError(_refusal(name, format))
    if "fast_tokenizer_files" in sidecars.raw_config:
        raise UnsupportedError(f"fast_tokenizer_files in {CONFIG} is not supported. Add one of them by its own path.")
    kind = CLASSES.get(name)
    file = read_json(data, TokenizerJson) if format == "tokenizer.json" else None
    settings = Settings(sidecars, kind.defaults if kind else {}, file.numbered_tokens() if file else None)

    if kind:
        vocabulary = file.vocabulary() if file else _older_vocabulary(format, data, files, kind, settings)
        if vocabulary.model != kind.model:
            raise UnsupportedError(
                f"it holds a {vocabulary.model} model, and the folder's class {name} needs {kind.model}. "
                f"Correct tokenizer_class in {CONFIG}, or add the file by its own path."
            )
        built = kind.build(vocabulary, settings)
    else:
        built, vocabulary = _without_class(format, data, files, sidecars, settings)
    if settings.option("fix_mistral_regex", False) and built.pre_tokenizers[:1] != split_for("tekken")[:1]:
        raise UnsupportedError(f"fix_mistral_regex in {CONFIG} is not supported. Add the model's tekken.json instead.")

    added = number_added_tokens(_entries(built, vocabulary, kind, settings), vocabulary.ids, built.model)
    ids = vocabulary.ids | {token.content: token.id for token in added}
    pad_id = ids.get(settings.token("pad_token"), read_pad_id(file.padding) if file else None)
    wrapping = replace(_wrapping(vocabulary, kind, settings, ids), pad_id=pad_id)
    return replace(built, added_tokens=added, wrapping=wrapping)


def named_tokens(name: str, format: Format, data: bytes, sidecars: Sidecars) -> dict[str, str]:
    """`bos_token` and the like, as the class called `name` settles them from the sidecars and its defaults."""
    defaults = CLASSES[name].defaults if name in CLASSES else {}
    if name == GENERIC and format == "sentencepiece":
        from tokenyard.formats.folder.converted_pieces import default_tokens  # protobuf is slow to import.

        defaults = default_tokens(data)
    return {role: token.content for role, token in Settings(sidecars, defaults).named_tokens().items()}


def _refusal(name: str, format: Format) -> str:
    if "CTC" in name:
        return (
            f"the folder's class {name[:100]} is a speech model's alphabet, which CTC decoding turns into text. "
            "It is no subword tokenizer, and is not supported."
        )
    way_out = "Add the file by its own path for the ids of its own library."
    if format == "tokenizer.json":
        way_out += f' To keep the chat template too, set tokenizer_class to "{GENERIC}" in a copy of the folder.'
    elif format != "sentencepiece":
        way_out = "Add the model's tokenizer.json instead, by its own path."
    return f"the folder's class {name[:100]!r} prepares text in its own code, which Tokenyard cannot match. {way_out}"


def _older_vocabulary(
    format: Format, data: bytes, files: Mapping[str, bytes], kind: TokenizerClass, settings: Settings
) -> Vocabulary:
    if format == "sentencepiece":
        from tokenyard.formats.folder.converted_pieces import vocabulary_for_class  # protobuf is slow to import.

        return vocabulary_for_class(data, kind, settings)
    if format == "vocab.json":
        return Vocabulary("BPE", *read_bpe_files(data, files))
    return Vocabulary("WordPiece", read_vocab_lines(data))


def _without_class(
    format: Format, data: bytes, files: Mapping[str, bytes], sidecars: Sidecars, settings: Settings
) -> tuple[spec.Spec, Vocabulary]:
    if format == "sentencepiece":
        from tokenyard.formats.folder.converted_pieces import convert_without_class  # protobuf is slow to import.

        return convert_without_class(data, settings)
    if format == "tokenizer.json":
        built, ids = read_tokenizer_json_and_vocab(data)
    # `AutoTokenizer` cannot read the older files without a class, so they are read as they are alone.
    elif format == "vocab.json":
        built, ids = read_vocab_json(data, files, sidecars), read_bpe_files(data, files)[0]
    else:
        built, ids = read_vocab_txt(data, sidecars), read_vocab_lines(data)
    return built, Vocabulary(None, ids, wrapping=built.wrapping)


def _entries(
    built: spec.Spec, vocabulary: Vocabulary, kind: TokenizerClass | None, settings: Settings
) -> list[TokenEntry]:
    """Every added token, in order. Of two with the same text, the later one's options hold."""
    present = list(map(as_entry, built.added_tokens))
    extra = settings.additional_tokens() if vocabulary.control_tokens is None else vocabulary.control_tokens
    extra = settings.extra_tokens(kind.extra_tokens(extra, settings) if kind and kind.extra_tokens else extra)
    if kind and kind.mask_takes_space:
        settings.let_mask_take_space()
    entries = present + settings.tokens_to_add(present, extra)
    if kind and kind.resets_named_tokens:
        entries += [TokenEntry(token.content) for token in settings.named_tokens().values()]
    if kind and kind.resets_extra_tokens:
        entries += [TokenEntry(token.content) for token in extra]
    return entries


def _wrapping(
    vocabulary: Vocabulary, kind: TokenizerClass | None, settings: Settings, ids: Mapping[str, int]
) -> spec.Wrapping:
    files_decide = vocabulary.wrapping or settings.has("add_bos_token") or settings.has("add_eos_token")
    if kind is None or kind.around is None or (kind.around_is_fallback and files_decide):
        return vocabulary.wrapping or wrapping_of(around_by_flags(settings), ids)
    wrapping = wrapping_of(kind.around(settings), ids, kind.pair_style)
    if kind.trims_offsets and settings.option("trim_offsets", True):
        return replace(wrapping, trim_offsets=True, keeps_prefix_space=settings.option("add_prefix_space", False))
    return wrapping
