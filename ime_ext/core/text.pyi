LATIN_TOKEN: str
NUMBER_TOKEN: str
SYMBOL_TOKEN: str
PUNCTUATION_TOKENS: str

def normalise_text(text: str) -> str: ...
def is_all_hanzi(text: str) -> bool: ...
