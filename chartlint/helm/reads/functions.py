"""How values pass through Helm's functions. One that is not listed here reads all that it is given."""

import re
from collections.abc import Callable, Sequence

from chartlint.helm.reads.shapes import ANY, NIL, UNKNOWN, Items, MapShape, Shape, Tracker, either, joined, one, select
from chartlint.template.syntax import HOLE

VERB = re.compile(r"%[-+# \d.*\[\]]*[a-zA-Z]")

Arguments = Sequence[Shape]
Function = Callable[[Tracker, Arguments], Shape]
_FUNCTIONS: dict[str, tuple[int, Function]] = {}


def apply(tracker: Tracker, name: str, arguments: Arguments) -> Shape:
    least, function = _FUNCTIONS.get(name, (0, _opaque))
    return (function if len(arguments) >= least else _opaque)(tracker, arguments)


def _models(names: str, least: int = 1) -> Callable[[Function], Function]:
    """`least` is the number of arguments that the function needs. The `must` variants are registered too."""

    def register(function: Function) -> Function:
        for name in names.split():
            _FUNCTIONS[name] = _FUNCTIONS[f"must{name[0].upper()}{name[1:]}"] = (least, function)
        return function

    return register


def _opaque(tracker: Tracker, arguments: Arguments) -> Shape:
    tracker.consume(either(arguments))
    return UNKNOWN


@_models("nil", 0)
def _nil(tracker: Tracker, arguments: Arguments) -> Shape:
    return NIL


@_models("not empty all any eq ne kindIs kindOf typeIs typeIsLike typeOf")
def _test(tracker: Tracker, arguments: Arguments) -> Shape:
    tracker.test(either(arguments))
    return UNKNOWN


@_models("default coalesce and or")
def _choose(tracker: Tracker, arguments: Arguments) -> Shape:
    tracker.test(either(arguments))
    return either(arguments)


@_models("ternary", 3)
def _ternary(tracker: Tracker, arguments: Arguments) -> Shape:
    return arguments[0] | arguments[1]


@_models("required", 2)
def _required(tracker: Tracker, arguments: Arguments) -> Shape:
    tracker.consume(arguments[0])
    return arguments[1]


@_models("index get")
def _index(tracker: Tracker, arguments: Arguments) -> Shape:
    shape, *steps = arguments
    for step in steps:
        keys = tracker.keys(step)
        if ANY in keys:
            tracker.look_up(shape)
        shape = either(select(shape, key) for key in keys)
    return shape


@_models("hasKey", 2)
def _has_key(tracker: Tracker, arguments: Arguments) -> Shape:
    _index(tracker, arguments)
    return UNKNOWN


@_models("dig", 3)
def _dig(tracker: Tracker, arguments: Arguments) -> Shape:
    *steps, fallback, holder = arguments
    return _index(tracker, [holder, *steps]) | fallback


@_models("pluck", 2)
def _pluck(tracker: Tracker, arguments: Arguments) -> Shape:
    return one(Items(rest=_index(tracker, [either(arguments[1:]), arguments[0]])))


@_models("len keys")
def _count(tracker: Tracker, arguments: Arguments) -> Shape:
    select(either(arguments), ANY)
    return UNKNOWN


@_models("dict", 0)
def _dict(tracker: Tracker, arguments: Arguments) -> Shape:
    record = MapShape()
    for keys, shape in zip(arguments[::2], [*arguments[1::2], one("")], strict=False):
        # A forgotten argument turns the context into a key, which nothing can ask for.
        names = tracker.keys(frozenset(key for key in keys if not (isinstance(key, MapShape) and key.is_context)))
        record.fields |= {name: record.fields.get(name, NIL) | shape for name in names}
    return one(record)


@_models("fromYaml fromJson")
def _decode(tracker: Tracker, arguments: Arguments) -> Shape:
    return one(MapShape(bases=_opaque(tracker, arguments)))


@_models("pick")
def _pick(tracker: Tracker, arguments: Arguments) -> Shape:
    return one(MapShape({key: select(arguments[0], key) for key in tracker.keys(either(arguments[1:]))}))


@_models("deepCopy omit")
def _copy(tracker: Tracker, arguments: Arguments) -> Shape:
    tracker.consume(either(arguments[1:]))
    others = frozenset(member for member in arguments[0] if isinstance(member, str | Items) and member != HOLE)
    copy = one(MapShape())
    tracker.merge(copy, arguments[0] - others)
    return copy | others


@_models("set", 3)
def _set(tracker: Tracker, arguments: Arguments) -> Shape:
    for key in tracker.keys(arguments[1]):
        tracker.store(arguments[0], key, arguments[2])
    return arguments[0]


@_models("unset", 2)
def _unset(tracker: Tracker, arguments: Arguments) -> Shape:
    tracker.consume(arguments[1])
    return arguments[0]


@_models("merge mergeOverwrite")
def _merge(tracker: Tracker, arguments: Arguments) -> Shape:
    target = arguments[0] or one(MapShape())
    tracker.merge(target, either(arguments[1:]))
    return target


@_models("list tuple", 0)
def _list(tracker: Tracker, arguments: Arguments) -> Shape:
    return one(Items(tuple(arguments)))


@_models("append push prepend", 2)
def _append(tracker: Tracker, arguments: Arguments) -> Shape:
    return one(Items(rest=select(arguments[0], ANY) | arguments[1]))


@_models("concat values rest initial reverse compact")
def _rearrange(tracker: Tracker, arguments: Arguments) -> Shape:
    items = select(either(arguments), ANY)
    tracker.test(items)
    return one(Items(rest=items))


@_models("first")
def _first(tracker: Tracker, arguments: Arguments) -> Shape:
    return select(arguments[0], "0")


@_models("last")
def _last(tracker: Tracker, arguments: Arguments) -> Shape:
    return select(arguments[0], ANY)


@_models("splitList split", 2)
def _split(tracker: Tracker, arguments: Arguments) -> Shape:
    """Charts walk down the values along a path such as "auth.password". `split` gives a map, in the same order."""

    def parts(text: str, separator: str) -> Items:
        if not separator or HOLE in separator:
            return Items(rest=UNKNOWN)
        known, hole, _ = text.partition(HOLE)
        pieces = tuple(map(one, known.split(separator)))
        return Items(pieces[:-1], UNKNOWN) if hole else Items(pieces)

    separators, texts = tracker.consume(arguments[0]), tracker.consume(arguments[1])
    return frozenset(parts(str(text), str(separator)) for text in texts for separator in separators)


@_models("print toString")
def _print(tracker: Tracker, arguments: Arguments) -> Shape:
    return joined([tracker.consume(argument) for argument in arguments])


@_models("cat")
def _cat(tracker: Tracker, arguments: Arguments) -> Shape:
    return _print(tracker, [part for argument in arguments for part in (one(" "), argument)][1:])


@_models("trim")
def _trim(tracker: Tracker, arguments: Arguments) -> Shape:
    return frozenset(str(text).strip() for text in tracker.consume(arguments[0]))


@_models("printf")
def _printf(tracker: Tracker, arguments: Arguments) -> Shape:
    layouts, *fillings = map(tracker.consume, arguments)

    def filled(layout: str) -> Shape:
        verbs = VERB.findall(layout)
        if len(verbs) != len(fillings) or any(mark in layout for mark in (HOLE, "%%", "%[")):
            return UNKNOWN
        first, *others = map(one, VERB.split(layout))
        parts = [first]
        for verb, filling, after in zip(verbs, fillings, others, strict=True):
            parts += [filling if verb in ("%s", "%v") else UNKNOWN, after]
        return joined(parts)

    return either(filled(str(layout)) for layout in layouts)
