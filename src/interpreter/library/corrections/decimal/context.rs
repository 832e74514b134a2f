//! Reads a `decimal.Context`, rounds as it says, and sets its flags.

use rustpython_vm::builtins::{PyDict, PyDictRef, PyInt, PyList, PyStr, PyStrInterned};
use rustpython_vm::{AsObject, PyObject, VirtualMachine};

use super::number::{Loss, Number, Rounding};
use super::pure::{self, item, name};

pub struct Context<'a> {
    pub precision: i64,
    pub rounding: Rounding,
    attributes: PyDictRef,
    globals: PyDictRef,
    vm: &'a VirtualMachine,
}

impl<'a> Context<'a> {
    /// The context that is `given`, or else the current one.
    pub fn new(given: Option<&PyObject>, vm: &'a VirtualMachine) -> Option<Self> {
        let globals = pure::globals(vm)?;
        let context = match given.filter(|given| !vm.is_none(given)) {
            Some(given) => given.to_owned(),
            None => item(&globals, name!("_get_context"), vm)?
                .call((), vm)
                .ok()?,
        };
        context
            .class()
            .is(&item(&globals, name!("Context"), vm)?)
            .then_some(())?;
        let attributes = context.dict()?;
        Some(Self {
            precision: whole(&*item(&attributes, name!("prec"), vm)?).filter(|it| *it > 0)?,
            rounding: rounding(&*item(&attributes, name!("rounding"), vm)?)?,
            attributes,
            globals,
            vm,
        })
    }

    pub fn has_capitals(&self) -> Option<bool> {
        Some(whole(&*item(&self.attributes, name!("capitals"), self.vm)?)? == 1)
    }

    /// Whether the number is clear of `Emin` and `Emax`, and needs no clamping.
    pub fn is_in_range(&self, number: &Number) -> Option<bool> {
        let limit = |name| whole(&*item(&self.attributes, name, self.vm)?);
        let (least, most, adjusted) = (
            limit(name!("Emin"))?,
            limit(name!("Emax"))?,
            number.adjusted(),
        );
        let is_clamped = || Some(limit(name!("clamp"))? != 0);
        let is_padded = number.exponent > most - self.precision + 1 && is_clamped()?;
        Some((least..most).contains(&adjusted) && !is_padded)
    }

    /// Rounds a result to the precision.
    pub fn finish(&self, number: Number) -> Option<Number> {
        self.finish_by(number, self.rounding)
    }

    pub fn finish_by(&self, number: Number, rounding: Rounding) -> Option<Number> {
        self.is_in_range(&number)?.then_some(())?;
        let excess = number.digits() - self.precision;
        if excess <= 0 {
            return Some(number);
        }
        let (mut rounded, loss) = number.rescale(number.exponent + excess, rounding)?;
        if rounded.digits() > self.precision {
            rounded = rounded.rescale(rounded.exponent + 1, rounding)?.0;
        }
        self.signal(loss).map(|()| rounded)
    }

    /// Sets the flags for a loss. `None` if one of them is trapped, or any flag is ignored.
    pub fn signal(&self, loss: Loss) -> Option<()> {
        match loss {
            Loss::Nothing => Some(()),
            Loss::Zeros => self.set_flags([name!("Rounded")]),
            Loss::Value => self.set_flags([name!("Rounded"), name!("Inexact")]),
        }
    }

    /// Like [`signal`](Self::signal), for `FloatOperation`.
    pub fn signal_float(&self) -> Option<()> {
        self.set_flags([name!("FloatOperation")])
    }

    fn set_flags<const N: usize>(&self, names: [&'static PyStrInterned; N]) -> Option<()> {
        let vm = self.vm;
        let ignored = item(&self.attributes, name!("_ignored_flags"), vm)?;
        ignored
            .downcast_ref::<PyList>()?
            .borrow_vec()
            .is_empty()
            .then_some(())?;
        let table = |name| {
            item(&self.attributes, name, vm)?
                .downcast_exact::<PyDict>(vm)
                .ok()
        };
        let (traps, flags) = (table(name!("traps"))?, table(name!("flags"))?);
        let signals = names.map(|name| item(&self.globals, name, vm));
        for signal in &signals {
            let trap = traps.inner_getitem_opt(signal.as_deref()?, vm).ok()??;
            (whole(&trap)? == 0).then_some(())?;
        }
        let mut signals = signals.iter().flatten();
        signals.try_for_each(|signal| flags.inner_setitem(&**signal, vm.new_pyobj(true), vm).ok())
    }
}

pub fn whole(number: &PyObject) -> Option<i64> {
    const LARGEST: u64 = 1 << 61;
    let number = i64::try_from(number.downcast_ref::<PyInt>()?.as_bigint()).ok();
    number.filter(|number| number.unsigned_abs() < LARGEST)
}

pub fn rounding(name: &PyObject) -> Option<Rounding> {
    Rounding::named(name.downcast_ref::<PyStr>()?.as_bytes())
}
