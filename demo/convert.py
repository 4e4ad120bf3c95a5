"""Converts pinyin with `Engine`. The context, the text before the keys, affects the ranking."""

from ime import Engine

engine = Engine()
print(engine.convert("jintiantianqizhenhao")[0].text)
for context in ("数学", "发起猛烈的"):
    candidates = engine.convert("gongshi", context=context, limit=3)
    print(context, [candidate.text for candidate in candidates])
