"""Key handlers: one for each input type, and `idle.py` for keys between compositions.

The keys of a composition alone determine its input type, so deleting a key can change the type
back. To add a type, subclass `KeyHandler` in a new module and add a row to `KEY_HANDLERS`.
"""

from ime.composition.handlers.base import KeyHandler
from ime.composition.handlers.calculator import CalculatorHandler
from ime.composition.handlers.code_point import CodePointHandler
from ime.composition.handlers.lookup import LookupHandler
from ime.composition.handlers.number import NumberHandler
from ime.composition.handlers.pinyin import PinyinHandler
from ime.composition.handlers.punctuation import PendingPunctuationHandler
from ime.composition.handlers.token import TokenHandler

# A composition belongs to the first handler that matches its keys. The last matches any keys.
KEY_HANDLERS: tuple[KeyHandler, ...] = (
    LookupHandler(),
    PinyinHandler(),
    PendingPunctuationHandler(),
    NumberHandler(),
    CalculatorHandler(),
    CodePointHandler(),
    TokenHandler(),
)
