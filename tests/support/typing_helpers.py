"""Types into an engine as a user does, for tests of learning."""

import random

from ime.decoder import Candidate, DecodedWord

# Names that the built-in model lacks.
NAME, NAME_KEYS = "李晓燚", "lixiaoyi"
OTHER_NAME, OTHER_NAME_KEYS = "章蕴枫", "zhangyunfeng"


def press_keys(engine, keys, context=""):
    """Press each of `keys` in a new session. Return the session and the last view."""
    session = engine.session(context=context)
    views = [session.press(key) for key in keys]
    return session, views[-1]


def type_and_select(engine, keys, *texts, context=""):
    """Type `keys` and select each of `texts` in turn, which must commit. Return the session."""
    session, view = press_keys(engine, keys, context)
    for text in texts:
        view = session.select([c.text for c in session.candidates(limit=1000)].index(text))
    assert view.commit == "".join(texts)
    return session


def assemble_name(engine):
    """Select `NAME` one character at a time. Return the session."""
    return type_and_select(engine, NAME_KEYS, *NAME)


def assemble_other_name(engine):
    return type_and_select(engine, OTHER_NAME_KEYS, *OTHER_NAME)


def forget_first_candidate(engine, keys):
    """Type `keys` and press the forget key. Return the notice."""
    return press_keys(engine, [*keys, "c-k"])[1].notice


def get_candidates(engine, keys, context="", limit=50):
    return [candidate.text for candidate in engine.convert(keys, context, limit)]


def get_first_candidate(engine, keys, context=""):
    return get_candidates(engine, keys, context, 1)[0]


def learn_random_commits(engine, commit_count, seed=0):
    """Learn commits of three rare characters from a Pareto distribution; 30% are corrections."""
    learner, rng = engine.profile.create_learner(), random.Random(seed)
    for _ in range(commit_count):
        characters = [chr(0x20000 + int(rng.paretovariate(0.3)) % 3000) for _ in range(3)]
        selections = [
            Candidate(character, 2, "li", (DecodedWord(character, ("li",), (2,), (False,), 0),))
            for character in characters
        ]
        learner.learn_commit("", selections, missed=rng.random() < 0.3)
