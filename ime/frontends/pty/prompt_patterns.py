"""Classifies a line of a program's output as a prompt for a secret, or as ordinary text.

Each function takes `typed_text`, the user's input on the current line. A secret word that occurs
in it is an echo and is ignored.
"""

import re

# The boundaries are letters and not \b, so that API_KEY and 输入PIN码 match.
_UNAMBIGUOUS_WORDS = (
    r"pass[ -]?(?:word|phrase|code|key)|passwd|token(?![a-z])"
    r"|(?<![a-z])(?:pin|t?otp|2fa|mfa|cvv|cvc)(?![a-z])"
    r"|(?:verification|authentication|authenticator|security|recovery|access|one-time) code"
    r"|(?:seed|recovery) phrase|mnemonic"
    r"|密[码碼](?![学學])|口令|[密秘私金][钥鑰]|令牌|[验驗][证證][码碼]|助[记記][词詞]"
    r"|パスワード|暗証番号|암호|비밀번호|passwort|kennwort|mot de passe|contraseña|senha|пароль"
)
_KEY_QUALIFIERS = (
    r"api|access|private|auth|licen[cs]e|encryption|recovery|master|product|signing|unlock|the|your"
)
# "key" counts after a qualifier, or as the head of its phrase: "API key name", but not "Key size".
_AMBIGUOUS_WORDS = (
    r"secret(?![a-z])|credentials?(?![a-z])"
    rf"|(?:{_KEY_QUALIFIERS})[ _-]?key(?![a-z])"
    r"|(?:(?<![a-z])|(?-i:(?=K)))key(?![a-z]| (?!(?:for|from|to|id|here|again|value|code)\b)[a-z])"
)
_SECRET_WORD = re.compile(f"{_UNAMBIGUOUS_WORDS}|{_AMBIGUOUS_WORDS}", re.IGNORECASE)
_UNAMBIGUOUS_SECRET_WORD = re.compile(_UNAMBIGUOUS_WORDS, re.IGNORECASE)

# Text in which a secret word has another meaning: paths, and keys of the keyboard.
_IRRELEVANT_TEXT = re.compile(
    r"(?<!\w)[~.]{0,2}/[^\s:>]*|\b(?:press|hit) (?:\S+ ){0,2}key\b", re.IGNORECASE
)
# A shell's prompt may name a directory, a branch or a host with a secret word.
_SHELL_PROMPT = re.compile(
    r"\A(?:\(\S+\) )?\S+@[\w.-]+[: ][~/]"  # Debian's bash, fish
    r"|[@~/(\[].*[$#%] ?\Z"  # other bash and zsh prompts
    r"|\A➜"  # Oh My Zsh
)
_REQUEST_VERB = re.compile(
    r"\b(?:(?:re-?)?(?:enter|type)|paste|input|provide|confirm|repeat)\b|[输輸]入|粘贴|貼上",
    re.IGNORECASE,
)
_PROSE_ENDING = re.compile(r"[^\W_][.。!！]?\s*\Z")
_LABEL_CONTINUATION = re.compile(r"\W*\Z| for\b|\s*[:：>›»?？]")  # what follows the secret word
_COLON_ENDING = re.compile(r"[:：][ *•_]*\Z")
# A terminator, then an optional hint such as "[input is hidden]", then mask characters.
_CONVENTIONAL_ENDING = re.compile(r"[:：>›»](?: *[\[(].*[\])])?[ *•_]*\Z")
_MAX_LINE_LENGTH = 300  # characters at the end of a line that are examined


def contains_secret_word(text: str) -> bool:
    return _SECRET_WORD.search(text) is not None


def is_secret_prompt(line: str, typed_text: str) -> bool:
    """Classify a line that the program wrote by itself, and at whose end it awaits input.

    Any line with a secret word counts, whatever ends it, except a shell prompt and a sentence that
    only mentions the word, such as "I left my key at home".
    """
    line = line.rstrip()[-_MAX_LINE_LENGTH:]
    if _SHELL_PROMPT.search(line) or not (matches := _find_secret_words(line, typed_text)):
        return False
    if not _PROSE_ENDING.search(line) or _REQUEST_VERB.search(line):
        return True
    return any(_is_used_as_label(match) for match in matches)


def is_conventional_prompt(line: str, typed_text: str) -> bool:
    """Apply the stricter test for a `line` that may be an echo: it must end as `Token: ` does."""
    line = line.rstrip()[-_MAX_LINE_LENGTH:]
    return bool(_CONVENTIONAL_ENDING.search(line)) and is_secret_prompt(line, typed_text)


def is_unambiguous_prompt(line: str, typed_text: str) -> bool:
    """Apply the strictest test, for a `line` away from the cursor: `Password:` but not `key:`."""
    line = line.rstrip()[-_MAX_LINE_LENGTH:]
    return bool(_COLON_ENDING.search(line)) and any(
        _UNAMBIGUOUS_SECRET_WORD.match(match[0]) for match in _find_secret_words(line, typed_text)
    )


def is_secret_request(line: str, typed_text: str) -> bool:
    """Classify a `line` above an empty input line: it must ask for a secret or be its label."""
    line = line.rstrip()[-_MAX_LINE_LENGTH:]
    if _REQUEST_VERB.search(line):
        return bool(_find_secret_words(line, typed_text))
    return is_unambiguous_prompt(line, typed_text)


def _find_secret_words(line: str, typed_text: str) -> list[re.Match[str]]:
    typed_text = typed_text.lower()
    matches = _SECRET_WORD.finditer(_IRRELEVANT_TEXT.sub("_", line))
    return [match for match in matches if match[0].lower() not in typed_text]


def _is_used_as_label(word: re.Match[str]) -> bool:
    """Return whether `word` opens a two-word line, or precedes "for", a terminator or the end."""
    before, after = word.string[: word.start()], word.string[word.end() :]
    opens_short_line = not any(map(str.isalpha, before)) and len(after.split()) <= 1
    return (opens_short_line and after.isascii()) or bool(_LABEL_CONTINUATION.match(after))
