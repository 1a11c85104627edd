"""How a card's categories are spelt, for systems that cannot ask the schema."""

from pgm_tan._data.schema.fields import Field
from pgm_tan._data.schema.variables import Variable
from pgm_tan._data.spelling.numbers import MISSING_MARKS
from pgm_tan._formats.sql.codes import Spellings


def text_keys(field: Field, variable: Variable) -> tuple[bool, dict[str, int]]:
    """Tell whether texts are put in lower case, and give the code of each, with single spaces.

    They are, unless some states differ in nothing else. A whole number is there as 1, 1.0 and 01.
    """
    spellings = Spellings(field, variable)
    exact = {" ".join(text.split()): code for text, code in spellings.exact.items()}
    is_folded = len({text.lower() for text in exact}) == len(exact)
    texts = [*MISSING_MARKS, *field.missing, *exact, *spellings.folded]
    for number in spellings.numbers:
        texts += [repr(number), *(f"{number:0{width}.0f}" for width in (1, 2) if number % 1 == 0)]
    keys: dict[str, int] = {}
    for text in texts:
        code = variable.code(field.read_value(text).get(variable.name, text))
        if code is not None and code != variable.code_of_unseen:
            keys.setdefault(text.lower() if is_folded else text, code)
    return is_folded, keys
