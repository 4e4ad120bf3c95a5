"""Key sequences that the tests of `Engine` and `Session` share."""

RARE_NAME, RARE_NAME_KEYS = "李晓燚", "lixiaoyi"  # the bundled model does not offer it


def press_keys(session, keys):
    """Press each of `keys`, and return the last view."""
    return [session.press(key) for key in keys][-1]


def select_text(session, text):
    return session.select([candidate.text for candidate in session.candidates(2000)].index(text))


def commit_rare_name(session):
    """Commit `RARE_NAME` by selecting its characters one by one."""
    press_keys(session, RARE_NAME_KEYS)
    views = [select_text(session, character) for character in RARE_NAME]
    assert views[-1].commit == RARE_NAME


def offers_rare_name(engine):
    return RARE_NAME in [candidate.text for candidate in engine.convert(RARE_NAME_KEYS)]
