//! Size checks on methods, constructors and module functions.

use num_traits::{Signed, ToPrimitive, Zero};
use rustpython_vm::builtins::{PyInt, PyList, PyTuple, PyType, PyTypeRef};
use rustpython_vm::common::wtf8::Wtf8;
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{AsObject, Py, PyObject, PyObjectRef, PyResult, VirtualMachine};

use crate::interpreter::limits::estimate::{self, POINTER, size_of};
use crate::interpreter::limits::memory::{fits, reserve};
use crate::interpreter::vm::wrappers::{Original, slot_wrapper};

/// The bytes that a call would take. A method's first argument is its object.
pub type Estimate = fn(&mut Call<'_>) -> PyResult<u64>;

/// The cap on `__length_hint__`, since whatever collects an iterator allocates that length at once.
const MAX_LENGTH_HINT: u64 = 1 << 16;

slot_wrapper!(construct, few, |class: PyTypeRef, arguments: FuncArgs; vm| -> PyObjectRef {
    reserve(constructed_size(&class, &arguments, vm), vm)?
});
slot_wrapper!(initialise, few, |object: &PyObject, arguments: FuncArgs; vm| -> () {
    reserve(constructed_size(object.class(), &arguments, vm), vm)?
});

slot_wrapper!(choose, one, |class: PyTypeRef, arguments: FuncArgs; vm, original| -> PyObjectRef {
    let mut arguments = arguments;
    let mut call = Call::new(&mut arguments, vm);
    reserve(chosen_size(&class, &mut call)?, vm)?;
    original(class, arguments, vm)
});

pub fn length_hint(arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let hint = original(arguments)?;
    Ok(match estimate::count(&hint) > MAX_LENGTH_HINT {
        true => vm.ctx.new_int(MAX_LENGTH_HINT).into(),
        false => hint,
    })
}

/// Makes a call only if the memory that `estimate` predicts for it fits.
pub fn checked(
    estimate: Estimate,
    mut arguments: FuncArgs,
    original: Original<'_>,
    vm: &VirtualMachine,
) -> PyResult {
    reserve(estimate(&mut Call::new(&mut arguments, vm))?, vm)?;
    original(arguments)
}

pub struct Call<'a> {
    pub(super) arguments: &'a mut FuncArgs,
    pub(super) vm: &'a VirtualMachine,
}

impl<'a> Call<'a> {
    pub(super) fn new(arguments: &'a mut FuncArgs, vm: &'a VirtualMachine) -> Self {
        Self { arguments, vm }
    }

    pub(super) fn argument(&mut self, position: usize, keyword: &str) -> Option<&mut PyObjectRef> {
        match self.arguments.args.get_mut(position) {
            Some(argument) => Some(argument),
            None => self.arguments.kwargs.get_mut(Wtf8::new(keyword)),
        }
    }

    /// An integer argument. The result of `__index__` replaces it, so that the real call cannot get
    /// another value.
    pub fn index(&mut self, position: usize, keyword: &str) -> PyResult<u64> {
        let vm = self.vm;
        let Some(argument) = self.argument(position, keyword) else {
            return Ok(0);
        };
        if !argument.downcastable::<PyInt>()
            && let Some(int) = argument.try_index_opt(vm)
        {
            *argument = int?.into();
        }
        Ok(estimate::index(argument))
    }

    /// An argument that caps a count, or `u64::MAX` if it is missing or negative.
    pub(super) fn limit(&mut self, position: usize, keyword: &str) -> PyResult<u64> {
        let limit = self.index(position, keyword)?;
        let is_zero = |count: &mut PyObjectRef| {
            let count = count.downcast_ref::<PyInt>();
            count.is_some_and(|count| count.as_bigint().is_zero())
        };
        let is_limited = limit > 0 || self.argument(position, keyword).is_some_and(is_zero);
        Ok(if is_limited { limit } else { u64::MAX })
    }

    pub fn size(&self, position: usize) -> u64 {
        self.arguments
            .args
            .get(position)
            .map_or(0, |argument| size_of(argument, self.vm))
    }

    pub fn largest_number(&self, position: usize) -> u64 {
        let format = self.arguments.args.get(position);
        let number =
            format.and_then(|format| estimate::with_bytes(format, estimate::largest_number));
        number
            .filter(|number| *number <= isize::MAX as u64)
            .unwrap_or(0)
    }

    pub fn native_count(&self, attribute: &'static str) -> PyResult<u64> {
        let Some(object) = self.arguments.args.first() else {
            return Ok(0);
        };
        Ok(object
            .get_attr(attribute, self.vm)
            .map_or(0, |count| estimate::index(&count)))
    }

    fn occurrences(&self, needle: &[u8]) -> u64 {
        let count = |text: &[u8]| match needle {
            [] => text.len() / 4 + 1,
            _ => memchr::memmem::find_iter(text, needle).count(),
        };
        self.arguments
            .args
            .first()
            .and_then(|text| estimate::with_bytes(text, count))
            .unwrap_or(0) as u64
    }
}

/// The size of a `__format__` result. A precision adds nothing to a string, which it truncates, nor
/// to `g`, which drops trailing zeros.
pub fn formatted_size(call: &mut Call<'_>) -> PyResult<u64> {
    let size = |specification: &[u8]| {
        let is_padded = specification.contains(&b'#')
            || matches!(specification, [.., b'e' | b'E' | b'f' | b'F' | b'%']);
        let point = specification.iter().rposition(|byte| *byte == b'.');
        // A `.` with no digit after it is the fill character.
        let is_precision = |at: &usize| specification.get(at + 1).is_some_and(u8::is_ascii_digit);
        let end = point.filter(|at| !is_padded && is_precision(at));
        estimate::largest_number(&specification[..end.unwrap_or(specification.len())])
    };
    let specification = call.arguments.args.get(1);
    let size = specification.and_then(|specification| estimate::with_bytes(specification, size));
    let size = size.filter(|size| *size <= isize::MAX as u64).unwrap_or(0);
    let is_binary =
        |it: &PyObjectRef| estimate::with_bytes(it, |it| it.ends_with(b"b")) == Some(true);
    match specification.is_some_and(is_binary) {
        true => Ok(size.max(binary_size(call)?)),
        false => Ok(size),
    }
}

/// The digits of an integer in base two.
pub fn binary_size(call: &mut Call<'_>) -> PyResult<u64> {
    let int = call
        .arguments
        .args
        .first()
        .and_then(|it| it.downcast_ref::<PyInt>());
    Ok(int.map_or(0, |int| int.as_bigint().bits()))
}

/// The zeros that a write puts between the end of a `BytesIO` and its position.
pub fn gap_size(call: &mut Call<'_>) -> PyResult<u64> {
    let (vm, [file, data]) = (call.vm, &call.arguments.args[..]) else {
        return Ok(0);
    };
    let native = estimate::native_base(file);
    let ask = |method: &'static str, arguments: Vec<PyObjectRef>| {
        let arguments = [vec![file.clone()], arguments].concat();
        native.as_object().get_attr(method, vm)?.call(arguments, vm)
    };
    let position = ask("tell", Vec::new())?;
    if fits(estimate::count(&position)) || estimate::with_bytes(data, <[u8]>::len) == Some(0) {
        return Ok(0);
    }
    let end = ask("seek", vec![vm.new_pyobj(0), vm.new_pyobj(2)])?;
    let gap = estimate::count(&position).saturating_sub(estimate::count(&end));
    ask("seek", vec![position])?;
    Ok(gap)
}

/// The size of the indices in `combinations` or `permutations`. Any `r` above the number of items
/// yields nothing, so it is lowered to the smallest such value.
fn chosen_size(class: &Py<PyType>, call: &mut Call<'_>) -> PyResult<u64> {
    const SMALL: u64 = 1 << 10;
    let (vm, count) = (call.vm, call.index(1, "r")?);
    let Some(items) = call.argument(0, "iterable").filter(|_| count > SMALL) else {
        return Ok(0);
    };
    let pool = vm.extract_elements_with(items, Ok)?;
    let available = pool.len() as u64;
    *items = vm.ctx.new_tuple(pool).into();
    let repeats = |class: &Py<PyType>| &*class.name() == "combinations_with_replacement";
    if count > available && (available == 0 || !class.iter_base_chain().any(repeats)) {
        if let Some(count) = call.argument(1, "r") {
            *count = vm.new_pyobj(available + 1);
        }
        return Ok(0);
    }
    Ok(count.saturating_mul(POINTER))
}

pub fn expanded_size(call: &mut Call<'_>) -> PyResult<u64> {
    Ok(call
        .index(1, "tabsize")?
        .saturating_mul(call.occurrences(b"\t"))
        / 2)
}

pub fn joined_size(call: &mut Call<'_>) -> PyResult<u64> {
    let (vm, separator) = (call.vm, call.size(0));
    let Some(parts) = call.arguments.args.get_mut(1) else {
        return Ok(0);
    };
    let total = |parts: &[PyObjectRef]| {
        // Joining one part returns that part, and allocates nothing.
        let parts = if parts.len() == 1 { &[] } else { parts };
        let text: u64 = parts
            .iter()
            .map(|part| estimate::byte_length(part, vm))
            .sum();
        text.saturating_add(separator.saturating_mul(parts.len().saturating_sub(1) as u64))
    };
    if let Some(tuple) = parts.downcast_ref_if_exact::<PyTuple>(vm) {
        return Ok(total(tuple.as_slice()));
    }
    if parts.downcast_ref_if_exact::<PyList>(vm).is_none()
        && parts.class().slots().iter.load().is_some()
    {
        *parts = vm.ctx.new_list(vm.extract_elements_with(parts, Ok)?).into();
    }
    Ok(parts
        .downcast_ref::<PyList>()
        .map_or(0, |list| total(&list.borrow_vec())))
}

pub fn replaced_size(call: &mut Call<'_>) -> PyResult<u64> {
    const SMALL: u64 = 1 << 20;
    let (text, growth) = (call.size(0), call.size(2).saturating_sub(call.size(1)));
    if text.saturating_mul(growth) < SMALL {
        return Ok(0);
    }
    let old = call
        .arguments
        .args
        .get(1)
        .and_then(|old| estimate::with_bytes(old, <[u8]>::to_vec));
    let found = old.map_or(0, |old| call.occurrences(&old));
    let wanted = call.limit(3, "count")?;
    Ok(text.saturating_add(found.min(wanted).saturating_mul(growth)))
}

/// `round(1, -n)` computes `10**n`.
pub fn rounding_size(call: &mut Call<'_>) -> PyResult<u64> {
    let digits = call
        .arguments
        .args
        .get(1)
        .and_then(|digits| digits.downcast_ref::<PyInt>());
    let zeros = digits
        .map(|digits| digits.as_bigint())
        .filter(|digits| digits.is_negative());
    Ok(zeros.map_or(0, |zeros| {
        estimate::big_integer(-3.0 * zeros.to_f64().unwrap_or(f64::NEG_INFINITY))
    }))
}

/// The size of the product of the `factors` integers up to `top`.
fn product_size(top: u64, factors: u64) -> u64 {
    estimate::big_integer(
        factors.min(top) as f64 * (top as f64 / std::f64::consts::E).log2().max(0.0),
    )
}

pub fn factorial_size(call: &mut Call<'_>) -> PyResult<u64> {
    let top = call.index(0, "")?;
    Ok(product_size(top, top))
}

pub fn permutations_size(call: &mut Call<'_>) -> PyResult<u64> {
    let top = call.index(0, "")?;
    let has_count = call
        .arguments
        .args
        .get(1)
        .is_some_and(|count| !call.vm.is_none(count));
    let factors = if has_count { call.index(1, "")? } else { top };
    Ok(if factors > top {
        0
    } else {
        product_size(top, factors)
    })
}

pub fn combinations_size(call: &mut Call<'_>) -> PyResult<u64> {
    let (all, chosen) = (call.index(0, "")?, call.index(1, "")?);
    Ok(estimate::big_integer(
        chosen.min(all.saturating_sub(chosen)) as f64,
    ))
}

pub fn scrypt_size(call: &mut Call<'_>) -> PyResult<u64> {
    const BLOCK: u64 = 128;
    let blocks = call
        .index(usize::MAX, "n")?
        .saturating_add(call.index(usize::MAX, "p")?);
    let work = blocks
        .saturating_mul(call.index(usize::MAX, "r")?)
        .saturating_mul(BLOCK);
    Ok(work.saturating_add(call.index(usize::MAX, "dklen")?))
}

fn constructed_size(class: &Py<PyType>, arguments: &FuncArgs, vm: &VirtualMachine) -> u64 {
    let count = |position: usize, keyword: &str| {
        let argument = arguments
            .args
            .get(position)
            .or_else(|| arguments.kwargs.get(keyword));
        argument.map_or(0, |argument| estimate::index(argument))
    };
    let native = class
        .iter_base_chain()
        .find(|class| class.heaptype_ext().is_none());
    match native.map(|class| class.name()).as_deref() {
        Some("bytes" | "bytearray") => count(0, "source"),
        // `product` copies each of its pools.
        _ => count(usize::MAX, "repeat")
            .saturating_mul(4 * POINTER * arguments.args.len() as u64)
            .saturating_add(arguments.args.iter().map(|pool| size_of(pool, vm)).sum()),
    }
}
