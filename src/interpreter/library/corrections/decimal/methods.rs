//! The methods that have a native form. Each gives `None` to leave a call to `_pydecimal`.

use std::borrow::Cow;
use std::cmp::Ordering;

use rustpython_vm::builtins::PyStr;
use rustpython_vm::convert::ToPyObject;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{PyObject, PyObjectRef, VirtualMachine};

use super::context::{self, Context};
use super::number::{Number, Rounding};
use super::pure::{self, name};
use super::{arithmetic, logarithms, text};

/// What a native method gives.
pub enum Answer {
    Number(Number),
    Other(PyObjectRef),
}

pub type Method = fn(&Call<'_>) -> Option<Answer>;
pub type Operation = fn(&Number, &Number, &Context<'_>) -> Option<Number>;

pub struct Call<'a> {
    /// The method's `self`.
    pub number: &'a Number,
    pub arguments: &'a FuncArgs,
    /// Reads a `Decimal` or an `int`.
    pub operand: fn(&PyObject) -> Option<Cow<'_, Number>>,
    pub vm: &'a VirtualMachine,
}

impl Call<'_> {
    /// The arguments with these names, or `None` if there are others. Python's `None` counts as not
    /// given.
    fn take<const N: usize>(&self, names: [&str; N]) -> Option<[Option<&PyObject>; N]> {
        let (positional, named) = (&self.arguments.args[1..], &self.arguments.kwargs);
        let mut found = 0;
        let values = std::array::from_fn(|index| {
            let value = positional
                .get(index)
                .or_else(|| (!named.is_empty()).then(|| named.get(names[index]))?)?;
            found += 1;
            (!self.vm.is_none(value)).then_some(&**value)
        });
        (found == positional.len() + named.len()).then_some(values)
    }

    fn answer(&self, value: impl ToPyObject) -> Option<Answer> {
        Some(Answer::Other(self.vm.new_pyobj(value)))
    }

    /// For a method that takes no argument.
    fn plain<T: ToPyObject>(&self, value: fn(&Number) -> Option<T>) -> Option<Answer> {
        let [] = self.take([])?;
        self.answer(value(self.number)?)
    }

    fn unary(&self, operation: fn(&Number, &Context<'_>) -> Option<Number>) -> Option<Answer> {
        let [context] = self.take(["context"])?;
        operation(self.number, &Context::new(context, self.vm)?).map(Answer::Number)
    }

    fn binary(&self, operation: Operation) -> Option<Answer> {
        let [other, context] = self.take(["other", "context"])?;
        let other = (self.operand)(other?)?;
        operation(self.number, &other, &Context::new(context, self.vm)?).map(Answer::Number)
    }

    fn with_sign(&self, is_negative: bool) -> Option<Answer> {
        let [] = self.take([])?;
        Some(Answer::Number(self.number.signed(is_negative)))
    }

    fn shown(&self) -> Option<String> {
        text::show(self.number, || Context::new(None, self.vm)?.has_capitals())
    }
}

pub const METHODS: &[(&str, Method)] = &[
    ("__add__", |call| call.binary(arithmetic::add)),
    ("__sub__", |call| call.binary(arithmetic::subtract)),
    ("__mul__", |call| call.binary(arithmetic::multiply)),
    ("__truediv__", |call| call.binary(arithmetic::divide)),
    ("__floordiv__", |call| call.binary(arithmetic::quotient)),
    ("__mod__", |call| call.binary(arithmetic::remainder)),
    ("__neg__", |call| {
        call.unary(|it, context| arithmetic::with_sign(it, !it.is_negative, context))
    }),
    ("__pos__", |call| {
        call.unary(|it, context| arithmetic::with_sign(it, it.is_negative, context))
    }),
    ("__abs__", |call| {
        call.take([])
            .and_then(|[]| call.unary(|it, context| context.finish(it.signed(false))))
    }),
    ("_fix", |call| {
        call.unary(|it, context| context.finish(it.clone()))
    }),
    ("sqrt", |call| call.unary(arithmetic::square_root)),
    ("normalize", |call| call.unary(arithmetic::normalize)),
    ("ln", |call| call.unary(logarithms::natural)),
    ("log10", |call| call.unary(logarithms::common)),
    ("exp", |call| call.unary(logarithms::exponential)),
    ("scaleb", |call| call.binary(arithmetic::scale)),
    ("max", |call| {
        call.binary(|left, right, context| {
            arithmetic::extreme(left, right, Ordering::Greater, context)
        })
    }),
    ("min", |call| {
        call.binary(|left, right, context| {
            arithmetic::extreme(left, right, Ordering::Less, context)
        })
    }),
    ("compare", |call| {
        call.binary(|left, right, _| Some(Number::from_int(&(left.compare(right)? as i8).into())))
    }),
    ("copy_sign", |call| {
        call.binary(|left, right, _| Some(left.signed(right.is_negative)))
    }),
    ("as_integer_ratio", |call| call.plain(Number::to_ratio)),
    ("as_tuple", as_tuple),
    ("quantize", quantize),
    ("__round__", round),
    ("to_integral_value", to_integral),
    ("to_integral", to_integral),
    ("__format__", format),
    ("__str__", |call| {
        call.take([]).and_then(|[]| call.answer(call.shown()?))
    }),
    ("__repr__", |call| {
        call.take([])
            .and_then(|[]| call.answer(format!("Decimal('{}')", call.shown()?)))
    }),
    ("__int__", |call| call.plain(|it| it.to_int(Rounding::Down))),
    ("__trunc__", |call| {
        call.plain(|it| it.to_int(Rounding::Down))
    }),
    ("__floor__", |call| {
        call.plain(|it| it.to_int(Rounding::Floor))
    }),
    ("__ceil__", |call| {
        call.plain(|it| it.to_int(Rounding::Ceiling))
    }),
    ("__float__", |call| {
        call.plain(|it| text::show(it, || Some(true))?.parse::<f64>().ok())
    }),
    ("adjusted", |call| call.plain(|it| Some(it.adjusted()))),
    ("is_zero", |call| call.plain(|it| Some(it.is_zero()))),
    ("is_signed", |call| call.plain(|it| Some(it.is_negative))),
    ("is_finite", |call| call.plain(|_| Some(true))),
    ("is_infinite", |call| call.plain(|_| Some(false))),
    ("is_nan", |call| call.plain(|_| Some(false))),
    ("_isnan", |call| call.plain(|_| Some(0))),
    ("_isinfinity", |call| call.plain(|_| Some(0))),
    ("copy_abs", |call| call.with_sign(false)),
    ("copy_negate", |call| {
        call.with_sign(!call.number.is_negative)
    }),
];

fn quantize(call: &Call<'_>) -> Option<Answer> {
    let [like, rounding, context] = call.take(["exp", "rounding", "context"])?;
    let (like, context) = ((call.operand)(like?)?, Context::new(context, call.vm)?);
    let rounding = rounding.map_or(Some(context.rounding), context::rounding)?;
    arithmetic::quantize(call.number, like.exponent, rounding, &context).map(Answer::Number)
}

fn round(call: &Call<'_>) -> Option<Answer> {
    let [Some(places)] = call.take(["n"])? else {
        return call.answer(call.number.to_int(Rounding::HalfEven)?);
    };
    let context = Context::new(None, call.vm)?;
    arithmetic::quantize(
        call.number,
        -context::whole(places)?,
        context.rounding,
        &context,
    )
    .map(Answer::Number)
}

fn to_integral(call: &Call<'_>) -> Option<Answer> {
    let [rounding, context] = call.take(["rounding", "context"])?;
    let context = Context::new(context, call.vm)?;
    let rounding = rounding.map_or(Some(context.rounding), context::rounding)?;
    Some(Answer::Number(
        call.number
            .rescale(call.number.exponent.max(0), rounding)?
            .0,
    ))
}

fn format(call: &Call<'_>) -> Option<Answer> {
    let [specification] = call.take(["specifier"])?;
    call.answer(match specification?.downcast_ref::<PyStr>()?.to_str()? {
        "" => call.shown()?,
        other => text::fixed(call.number, other, Context::new(None, call.vm)?.rounding)?,
    })
}

fn as_tuple(call: &Call<'_>) -> Option<Answer> {
    let ([], number, vm) = (call.take([])?, call.number, call.vm);
    let digits = number.coefficient.to_string();
    let digits = digits.bytes().map(|digit| vm.new_pyobj(digit - b'0'));
    let parts = (
        u8::from(number.is_negative),
        vm.ctx.new_tuple(digits.collect()),
        number.exponent,
    );
    let class = pure::global(name!("DecimalTuple"), vm).ok()?;
    class.call(parts, vm).ok().map(Answer::Other)
}
