"""Puts the native `Decimal` in place, and raises signals as the C version does."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def patch(decimal: Any) -> None:
    from _entered import exit_after_stop  # type: ignore[import-not-found]
    from _snipbox import decimal_class, decimal_from_triple

    exit_after_stop(decimal._ContextManager)
    native = decimal_class()
    decimal._PureDecimal, decimal.Decimal = decimal.Decimal, native
    decimal._dec_from_triple = decimal_from_triple
    decimal._get_context = decimal._current_context_var.get
    decimal._numbers.Number.register(native)
    for name in ("_Infinity", "_NegativeInfinity", "_NaN", "_Zero", "_One", "_NegativeOne"):
        pure = getattr(decimal, name)
        setattr(decimal, name, decimal_from_triple(pure._sign, pure._int, pure._exp))
    decimal._SignedInfinity = decimal._Infinity, decimal._NegativeInfinity

    order = "Clamped InvalidOperation DivisionByZero Inexact FloatOperation Overflow Rounded"
    signals = [getattr(decimal, name) for name in [*order.split(), "Subnormal", "Underflow"]]

    def raise_error(context: Any, condition: Any, explanation: object = None, *details: Any) -> Any:
        signal = decimal._condition_map.get(condition, condition)
        if signal in context._ignored_flags:
            return signal().handle(context, *details)
        context.flags[signal] = True
        if context.traps[signal]:
            raise signal([condition])
        return condition().handle(context, *details)

    def set_signals(context: Any, name: str, table: Any) -> None:
        pure_set_signals(context, name, table)
        # In place, since a shallow copy of a context raises its flags in the original.
        table.update({signal: bool(table.pop(signal)) for signal in signals})

    def clear_flags(context: Any) -> None:
        context.flags.update(dict.fromkeys(signals, False))

    def clear_traps(context: Any) -> None:
        context.traps.update(dict.fromkeys(signals, False))

    def copy(context: Any) -> Any:
        """Skips `Context.__init__`, since the settings were checked when they were set."""
        result = object.__new__(contexts)
        result.__dict__.update(
            context.__dict__, flags=context.flags.copy(), traps=context.traps.copy()
        )
        return result

    def set_setting(context: Any, name: str, value: Any) -> None:
        if name == "prec" and type(value) is int and value > 0:
            context.__dict__[name] = value
        else:
            pure_set_setting(context, name, value)

    contexts = decimal.Context
    pure_set_setting, contexts.__setattr__ = contexts.__setattr__, set_setting
    contexts.copy = contexts.__copy__ = copy
    pure_set_signals = contexts._set_signal_dict
    contexts._raise_error, contexts._set_signal_dict = raise_error, set_signals
    contexts.clear_flags, contexts.clear_traps = clear_flags, clear_traps
    for context in (decimal.DefaultContext, decimal.BasicContext, decimal.ExtendedContext):
        context.flags, context.traps = context.flags, context.traps
