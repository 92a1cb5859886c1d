from tokenyard.tokenizer.model_inputs import Layout


def pair_of(tokenizer, *texts, add_special_tokens=True):
    """The ids and type ids of one text, or of a pair."""
    layout = Layout(tokenizer.wrapping, pairs=len(texts) == 2, add_special_tokens=add_special_tokens)
    (row,) = layout.rows(*([tokenizer.encode(text, add_special_tokens=False)] for text in texts))
    return row.ids, row.type_ids
