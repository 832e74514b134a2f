//! The class `Decimal`. Its methods try native code first, and fall back to `_pydecimal`.

use std::borrow::Cow;
use std::cmp::Ordering;

use rustpython_vm::builtins::{PyDict, PyFloat, PyInt, PyStr, PyTypeRef};
use rustpython_vm::function::{Either, FuncArgs, OptionalArg, PyComparisonValue};
use rustpython_vm::types::{PyComparisonOp, PyTypeFlags};
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyPayload, PyResult, VirtualMachine};

use super::context::Context;
use super::methods::{Answer, Call, METHODS, Method, Operation};
use super::number::Number;
use super::object::Decimal;
use super::pure::{self, name};
use super::{arithmetic, text};
use crate::interpreter::library::corrections::classes::{ClassBuilder, Members, native_class};
use crate::interpreter::vm::custom_types::define;

/// The methods that only `_pydecimal` has.
const PURE_METHODS: &str = "\
    __complex__ __divmod__ __pow__ __radd__ __rdivmod__ __rfloordiv__ __rmod__ __rmul__ __rpow__ \
    __rsub__ __rtruediv__ _check_nans _cmp _compare_check_nans _divide _fill_logical _fix_nan \
    _iseven _isinteger _islogical _ln_exp_bound _log10_exp_bound _power_exact _power_modulo \
    _rescale _round _round_05up _round_ceiling _round_down _round_floor _round_half_down \
    _round_half_even _round_half_up _round_up canonical compare_signal compare_total \
    compare_total_mag conjugate fma is_canonical is_normal is_qnan is_snan is_subnormal logb \
    logical_and logical_invert logical_or logical_xor max_mag min_mag next_minus next_plus \
    next_toward number_class radix remainder_near rotate same_quantum shift to_eng_string \
    to_integral_exact";

native_class!(
    Decimal,
    ClassBuilder::new("decimal.Decimal", define)
        .flags(&[PyTypeFlags::BASETYPE])
        .constructor(new)
);

/// Gives `patch_decimal.py` the class, which is made when it is first asked for.
pub fn install(natives: &Py<PyDict>, vm: &VirtualMachine) -> PyResult<()> {
    define! { vm, natives:
        "decimal_class" => |vm: &VirtualMachine| Decimal::class(&vm.ctx).to_owned(),
        "decimal_from_triple" => from_triple,
    }
    Ok(())
}

fn from_triple(
    sign: PyObjectRef,
    digits: PyObjectRef,
    exponent: PyObjectRef,
    _is_special: OptionalArg,
    vm: &VirtualMachine,
) -> PyResult<Decimal> {
    Decimal::from_parts(&sign, &digits, &exponent, vm)
}

fn define(class: Members) {
    let native = METHODS.iter().map(|&(name, method)| (name, Some(method)));
    for (name, method) in native.chain(PURE_METHODS.split(' ').map(|name| (name, None))) {
        class.method(name, move |arguments: FuncArgs, vm: &VirtualMachine| {
            call(name, method, arguments, vm)
        });
    }
    for name in ["from_float", "from_number"] {
        class.class_method(
            name,
            move |class: PyObjectRef, value: PyObjectRef, vm: &VirtualMachine| {
                let float = value
                    .downcast_ref_if_exact::<PyFloat>(vm)
                    .filter(|_| class.is(Decimal::class(&vm.ctx)));
                if let Some(number) = float.and_then(|it| Number::from_float(it.to_f64())) {
                    return Ok(Decimal::from(number).into_pyobject(vm));
                }
                let function = pure::class(vm)?
                    .get_attr(name, vm)?
                    .get_attr("__func__", vm)?;
                pure::without_digit_limit(vm, || function.call((class, value), vm))
            },
        );
    }
    class.never_copied();
    class.method(
        "__reduce__",
        |it: PyObjectRef, vm: &VirtualMachine| -> PyResult<_> {
            Ok((it.class().to_owned(), (own_method("__str__", &it, vm)?,)))
        },
    );
    type It = Py<Decimal>;
    class.getter("real", |it: &It, _| it.to_owned());
    class.getter("imag", |_: &It, _| Decimal::default());
    class.getter("_sign", |it: &It, _| u8::from(it.number.is_negative));
    class.getter("_int", |it: &It, _| it.digits());
    class.getter("_exp", |it: &It, vm| it.exponent(vm));
    class.getter("_is_special", |it: &It, _| it.special.is_some());
    class.getter("_pick_rounding_function", |_: &It, vm| {
        pure::class(vm)?.get_attr("_pick_rounding_function", vm)
    });
    define_slots(class);
}

fn define_slots(class: Members) {
    let (slots, numbers) = (class.slots(), &class.slots().as_number);
    macro_rules! operators {
        ($($slot:ident $right:ident $name:literal $reflected:literal $operation:expr;)*) => {$(
            numbers.$slot.store(Some(|left, right, vm| operate([$name, $reflected], $operation, left, right, vm)));
            numbers.$right.store(numbers.$slot.load());
        )*};
    }
    operators! {
        add right_add "__add__" "__radd__" arithmetic::add;
        subtract right_subtract "__sub__" "__rsub__" arithmetic::subtract;
        multiply right_multiply "__mul__" "__rmul__" arithmetic::multiply;
        true_divide right_true_divide "__truediv__" "__rtruediv__" arithmetic::divide;
        floor_divide right_floor_divide "__floordiv__" "__rfloordiv__" arithmetic::quotient;
        remainder right_remainder "__mod__" "__rmod__" arithmetic::remainder;
    }
    numbers.divmod.store(Some(divmod));
    numbers.right_divmod.store(numbers.divmod.load());
    numbers.power.store(Some(power));
    numbers.right_power.store(numbers.power.load());
    macro_rules! by_method {
        ($($slot:ident $name:literal)*) => {$(
            numbers.$slot.store(Some(|number, vm| own_method($name, number.obj, vm)));
        )*};
    }
    by_method!(negative "__neg__" positive "__pos__" absolute "__abs__" int "__int__" float "__float__");
    numbers.boolean.store(Some(|number, vm| {
        let decimal = number.obj.try_downcast_ref::<Decimal>(vm)?;
        Ok(decimal.special.is_some() || !decimal.number.is_zero())
    }));
    slots.repr.store(Some(|it, vm| {
        own_method("__repr__", it, vm)?.try_into_value(vm)
    }));
    slots.str.store(Some(|it, vm| {
        own_method("__str__", it, vm)?.try_into_value(vm)
    }));
    slots
        .hash
        .store(Some(|it, vm| match operand(it).and_then(|it| it.hash()) {
            Some(hash) => Ok(hash),
            None => pure::call("__hash__", vec![it.to_owned()].into(), vm)?.try_into_value(vm),
        }));
    slots.richcompare.store(Some(compare));
}

fn operand(object: &PyObject) -> Option<Cow<'_, Number>> {
    if let Some(decimal) = object.downcast_ref::<Decimal>() {
        return decimal.native_value().map(Cow::Borrowed);
    }
    let number = Number::from_int(object.downcast_ref::<PyInt>()?.as_bigint());
    number.fits_native().then_some(Cow::Owned(number))
}

/// A float's value, after setting the `FloatOperation` flag. `None` if the context traps that.
fn float_operand(object: &PyObject, vm: &VirtualMachine) -> Option<Number> {
    let number = Number::from_float(object.downcast_ref_if_exact::<PyFloat>(vm)?.to_f64())?;
    Context::new(None, vm)?.signal_float().map(|()| number)
}

fn order(left: &PyObject, right: &PyObject, vm: &VirtualMachine) -> Option<Ordering> {
    let beyond = |object: &PyObject| {
        let decimal = object
            .downcast_ref::<Decimal>()
            .filter(|it| it.special == Some("F"))?;
        Some(if decimal.number.is_negative {
            Ordering::Less
        } else {
            Ordering::Greater
        })
    };
    match (operand(left), operand(right)) {
        (Some(left), Some(right)) => left.compare(&right),
        (None, Some(_)) => beyond(left),
        (Some(left), None) => beyond(right)
            .map(Ordering::reverse)
            .or_else(|| left.compare(&float_operand(right, vm)?)),
        (None, None) => None,
    }
}

fn new(class: PyTypeRef, mut arguments: FuncArgs, vm: &VirtualMachine) -> PyResult {
    let quick = |value: &PyObject| match value.downcast_ref::<PyStr>() {
        Some(text) => text::parse(text.to_str()?.trim_ascii()),
        None => operand(value)
            .map(Cow::into_owned)
            .or_else(|| float_operand(value, vm)),
    };
    let number = match &arguments.args[..] {
        [value] if arguments.kwargs.is_empty() => quick(value),
        _ => None,
    };
    let decimal = match number {
        Some(number) => Decimal::from(number),
        None => {
            arguments.prepend_arg(pure::class(vm)?);
            let made = pure::call("__new__", arguments, vm)?;
            let part = |name| made.get_attr(name, vm);
            Decimal::from_parts(
                &*part(name!("_sign"))?,
                &*part(name!("_int"))?,
                &*part(name!("_exp"))?,
                vm,
            )?
        }
    };
    Ok(decimal.into_ref_with_type(vm, class)?.into())
}

fn call(
    name: &'static str,
    method: Option<Method>,
    arguments: FuncArgs,
    vm: &VirtualMachine,
) -> PyResult {
    let quick = || {
        let number = arguments
            .args
            .first()?
            .downcast_ref::<Decimal>()?
            .native_value()?;
        method?(&Call {
            number,
            arguments: &arguments,
            operand,
            vm,
        })
    };
    match quick() {
        Some(Answer::Number(number)) => Ok(Decimal::from(number).into_pyobject(vm)),
        Some(Answer::Other(answer)) => Ok(answer),
        None => pure::call(name, arguments, vm),
    }
}

/// Calls this class's own method, whatever a subclass has under that name.
fn own_method(name: &'static str, decimal: &PyObject, vm: &VirtualMachine) -> PyResult {
    let method = METHODS.iter().find(|it| it.0 == name).map(|it| it.1);
    call(name, method, vec![decimal.to_owned()].into(), vm)
}

fn natively(
    operation: Operation,
    left: &PyObject,
    right: &PyObject,
    vm: &VirtualMachine,
) -> Option<PyObjectRef> {
    let number = operation(
        &*operand(left)?,
        &*operand(right)?,
        &Context::new(None, vm)?,
    )?;
    Some(Decimal::from(number).into_pyobject(vm))
}

/// Calls `_pydecimal`'s operator. `names` are those of the method and of its reflection.
fn in_python(
    names: [&'static str; 2],
    mut operands: Vec<PyObjectRef>,
    vm: &VirtualMachine,
) -> PyResult {
    let is_reflected = !operands[0].downcastable::<Decimal>();
    if is_reflected {
        operands.swap(0, 1);
    }
    match operands[0].downcastable::<Decimal>() {
        true => pure::call(names[usize::from(is_reflected)], operands.into(), vm),
        false => Ok(vm.ctx.not_implemented()),
    }
}

fn operate(
    names: [&'static str; 2],
    operation: Operation,
    left: &PyObject,
    right: &PyObject,
    vm: &VirtualMachine,
) -> PyResult {
    natively(operation, left, right, vm).map_or_else(
        || in_python(names, vec![left.to_owned(), right.to_owned()], vm),
        Ok,
    )
}

fn divmod(left: &PyObject, right: &PyObject, vm: &VirtualMachine) -> PyResult {
    let quotient = natively(arithmetic::quotient, left, right, vm);
    match quotient.and_then(|it| Some((it, natively(arithmetic::remainder, left, right, vm)?))) {
        Some(pair) => Ok(vm.new_pyobj(pair)),
        None => in_python(
            ["__divmod__", "__rdivmod__"],
            vec![left.to_owned(), right.to_owned()],
            vm,
        ),
    }
}

fn power(base: &PyObject, times: &PyObject, modulus: &PyObject, vm: &VirtualMachine) -> PyResult {
    const NAMES: [&str; 2] = ["__pow__", "__rpow__"];
    match vm.is_none(modulus) {
        true => operate(NAMES, arithmetic::power, base, times, vm),
        false => in_python(
            NAMES,
            [base, times, modulus].map(PyObject::to_owned).into(),
            vm,
        ),
    }
}

fn compare(
    left: &PyObject,
    right: &PyObject,
    op: PyComparisonOp,
    vm: &VirtualMachine,
) -> PyResult<Either<PyObjectRef, PyComparisonValue>> {
    if let Some(order) = order(left, right, vm) {
        return Ok(Either::B(op.eval_ord(order).into()));
    }
    let asked = if op == PyComparisonOp::Ne {
        PyComparisonOp::Eq
    } else {
        op
    };
    let operands = vec![left.to_owned(), right.to_owned()];
    let answer = pure::call(asked.method_name(&vm.ctx).as_str(), operands.into(), vm)?;
    Ok(match asked == op || answer.is(&vm.ctx.not_implemented) {
        true => Either::A(answer),
        false => Either::B((!answer.try_to_bool(vm)?).into()),
    })
}
