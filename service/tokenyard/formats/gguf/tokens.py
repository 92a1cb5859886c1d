"""A GGUF file's tokens: their kinds and roles, as llama.cpp settles them when it loads the file."""

from collections.abc import Collection, Mapping

from tokenyard import spec
from tokenyard.errors import ArtifactError
from tokenyard.formats.gguf.metadata import Metadata
from tokenyard.formats.numbering import check_ids
from tokenyard.formats.pieces import Kind

PREFIX = "tokenizer.ggml."

# Converters have often failed to mark these as control tokens, so llama.cpp knows them by their text.
_ENDINGS = (
    *("<|eot_id|>", "<|eom_id|>", "<|im_end|>", "<|end|>", "<|return|>", "<|call|>", "<|calls|>", "<|flush|>"),
    *("<|endoftext|>", "<|end_of_text|>", "<end_of_turn>", "<end_of_utterance>", "<｜end▁of▁sentence｜>", "</s>"),
    *("<eos>", "<turn|>", "<|tool_response>", "<EOT>", "_<EOT>", "[EOT]", "[EOS]", "[e~["),
)
# The same for filling in code, unless the file gives the role an id under one of these names.
_INFILL = {
    ("fim_pre", "prefix"): (
        "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> <|code_prefix|> <|prefix|>"
    ),
    ("fim_suf", "suffix"): (
        "<|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> <|code_suffix|> <|suffix|>"
    ),
    ("fim_mid", "middle"): (
        "<|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> <|code_middle|> <|middle|>"
    ),
    ("fim_pad",): "<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]",
    ("fim_rep",): "<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>",
    ("fim_sep",): "<|file_sep|>",
}
_HARMONY_MARKERS = ("<|channel|>", "<|message|>", "<|start|>", "<|constrain|>")


class Tokens:
    def __init__(self, metadata: Metadata, default_ids: Mapping[str, int]) -> None:
        self._metadata, self._default_ids = metadata, default_ids
        self.texts = [text or f"[EMPTY_{id}]" for id, text in enumerate(metadata.texts(PREFIX + "tokens"))]
        check_ids(range(size := len(self.texts)))
        self.ids = {text: id for id, text in enumerate(self.texts)}
        if len(self.ids) < size:
            raise ArtifactError("it lists a token twice, which llama.cpp refuses too. Convert the model again.")
        self.kinds = metadata.get(PREFIX + "token_type", list[int], [int(Kind.NORMAL)] * size)[:size]
        self.scores = metadata.get(PREFIX + "scores", list[float], [0.0] * size)[:size]
        if min(len(self.kinds), len(self.scores)) < size:
            raise ArtifactError("it has fewer scores or token types than tokens. Convert the model again.")
        self._correct_kinds()

    def of_kind(self, *kinds: Kind) -> list[int]:
        return [id for id, kind in enumerate(self.kinds) if kind in kinds]

    def role(self, name: str) -> int | None:
        """The id of `bos`, `eos`, `unknown` or the like."""
        candidates = (self._metadata.get(f"{PREFIX}{name}_token_id", int, -1), self._default_ids.get(name, -1))
        return next((id for id in candidates if 0 <= id < len(self.texts)), None)

    def required_role(self, name: str) -> int:
        if (id := self.role(name)) is None:
            raise ArtifactError(f"it needs {PREFIX}{name}_token_id, and has none. Convert the model again.")
        return id

    def added(self) -> tuple[spec.AddedToken, ...]:
        """The tokens that are found in a text before it is split."""
        ids = self.of_kind(Kind.UNKNOWN, Kind.CONTROL, Kind.USER_DEFINED)
        lstrip, rstrip = self._stripping({self.texts[id] for id in ids})
        return tuple(
            spec.AddedToken(
                id,
                self.texts[id],
                special=self.kinds[id] != Kind.USER_DEFINED,
                lstrip=self.texts[id] in lstrip,
                rstrip=self.texts[id] in rstrip,
            )
            for id in ids
        )

    def _stripping(self, added: set[str]) -> tuple[Collection[str], Collection[str]]:
        """The tokens that take the white space before them, and after them. GGUF has no field for either."""
        name, architecture = self._metadata.text("general.name").lower(), self._metadata.text("general.architecture")
        is_jina = self._metadata.text(PREFIX + "pre") in ("jina-v2-de", "jina-v2-es", "jina-v2-code")
        if is_jina or architecture in ("nomic-bert-moe", "jina-bert-v3"):
            return {"<mask>"}, ()
        if "phi-3" in name or "phi3" in name:
            return (), added - {"<unk>", "<s>", "<|endoftext|>"}
        return {"[MASK]"} if "modern-bert" in name else (), ()

    def _correct_kinds(self) -> None:
        corrected = dict.fromkeys(_ENDINGS, Kind.CONTROL) | dict.fromkeys(_HARMONY_MARKERS, Kind.USER_DEFINED)
        for roles, spellings in _INFILL.items():
            present = [text for text in spellings.split() if text in self.ids]
            if present and all(self.role(name) is None for name in roles):
                corrected[present[0]] = Kind.CONTROL
        if self._has_any("<|call|>", "<|calls|>") and self._has_any("<|return|>", "<|flush|>"):
            corrected["<|end|>"] = Kind.USER_DEFINED
        if self._has_any("<|tool_response>"):
            corrected["</s>"] = Kind.NORMAL  # In Gemma 4 it is the HTML tag.
        for text, kind in corrected.items():
            if text in self.ids:
                self.kinds[self.ids[text]] = kind

    def _has_any(self, *texts: str) -> bool:
        return any(text in self.ids for text in texts)
