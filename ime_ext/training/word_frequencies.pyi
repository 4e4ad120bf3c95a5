from ime_ext.decoder.lexicon import Lexicon

def extract_unigram_log_probs(
    lexicon: Lexicon, target_text: str | None = None
) -> dict[str, float]: ...
