//! Formats numbers and times in the C locale. RustPython would use the host program's locale.

use rustpython_vm::builtins::{PyStr, PyTuple};
use rustpython_vm::common::wtf8::{Wtf8, Wtf8Buf};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{PyObject, PyResult, VirtualMachine};

use crate::interpreter::limits::memory::reserve;
use crate::interpreter::vm::text;
use crate::interpreter::vm::wrappers::Original;

const DAYS: &str = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday";
const MONTHS: &str =
    "January February March April May June July August September October November December";

/// A number's `__format__`, with the locale-aware type `n` replaced by `plain`.
pub fn format_number(
    plain: &str,
    mut arguments: FuncArgs,
    original: Original<'_>,
    vm: &VirtualMachine,
) -> PyResult {
    if let Some(specification) = arguments.args.get_mut(1)
        && let Some(text) = specification.downcast_ref::<PyStr>()
        // With a separator the specification is an error, whose message must still name the `n`.
        && matches!(text.as_bytes(), [.., b'n'] if !matches!(text.as_bytes(), [.., b',' | b'_', _]))
    {
        let mut changed = text.as_wtf8().to_owned();
        changed.pop();
        changed.push_str(plain);
        *specification = vm.ctx.new_str(changed).into();
    }
    original(arguments)
}

/// Fills in each directive that depends on the locale or the zone, and leaves the rest to C.
pub fn strftime(mut arguments: FuncArgs, original: Original<'_>, vm: &VirtualMachine) -> PyResult {
    let [format, moment] = &arguments.args[..] else {
        return original(arguments);
    };
    let Some(format) = format.downcast_ref::<PyStr>() else {
        return original(arguments);
    };
    let by_c = |format: &str| {
        let formatted = original(vec![vm.ctx.new_str(format).into(), moment.clone()].into())?;
        Ok(text::of(&formatted).unwrap_or_default())
    };
    // This raises for a time that is out of range.
    by_c("")?;
    let moment = TimeFormatter {
        fields: moment,
        by_c: &by_c,
        vm,
    };
    arguments.args[0] = vm.ctx.new_str(moment.fill_in(format.as_wtf8())?).into();
    original(arguments)
}

struct TimeFormatter<'a> {
    fields: &'a PyObject,
    by_c: &'a dyn Fn(&str) -> PyResult<String>,
    vm: &'a VirtualMachine,
}

impl TimeFormatter<'_> {
    fn fill_in(&self, format: &Wtf8) -> PyResult<Wtf8Buf> {
        let (mut filled, mut rest) = (Wtf8Buf::new(), format);
        while let Some(start) = memchr::memchr(b'%', rest.as_bytes()) {
            filled.push_wtf8(&rest[..start]);
            let after = &rest.as_bytes()[start + 1..];
            let length = after
                .iter()
                .take_while(|byte| b"_-^#0123456789".contains(byte))
                .count();
            let flags = String::from_utf8_lossy(&after[..length]);
            // `E` and `O` ask for the locale's own eras and digits.
            let modifier = usize::from(matches!(after[length..], [b'E' | b'O', b'A'..=b'z', ..]));
            let Some(&letter) = after.get(length + modifier).filter(|it| it.is_ascii()) else {
                filled.push_char('%');
                rest = &rest[start + 1..];
                continue;
            };
            rest = &rest[start + length + modifier + 2..];
            let width = flags
                .trim_start_matches(['_', '-', '^', '#'])
                .parse()
                .unwrap_or(0_u32);
            reserve(width.into(), self.vm)?;
            filled.push_str(&match self.text_for(letter)? {
                Some(text) => styled(text, letter, &flags, width as usize).replace('%', "%%"),
                None => format!("%{flags}{}", char::from(letter)),
            });
        }
        filled.push_wtf8(rest);
        Ok(filled)
    }

    fn text_for(&self, letter: u8) -> PyResult<Option<String>> {
        let number = |directive| Ok((self.by_c)(directive)?.parse().unwrap_or(0_usize));
        let name = |names: &str, directive| -> PyResult<String> {
            let index = number(directive)?.saturating_sub(1);
            Ok(names.split(' ').nth(index).unwrap_or("?").to_owned())
        };
        let short = |name: String| name.chars().take(3).collect();
        let composite = |format: &str| (self.by_c)(&self.fill_in(format.as_ref())?.to_string());
        Ok(Some(match letter {
            b'A' => name(DAYS, "%u")?,
            b'a' => short(name(DAYS, "%u")?),
            b'B' => name(MONTHS, "%m")?,
            b'b' | b'h' => short(name(MONTHS, "%m")?),
            b'p' => ["AM", "PM"][usize::from(number("%H")? >= 12)].to_owned(),
            b'P' => composite("%#p")?,
            b'c' => composite("%a %b %e %H:%M:%S %Y")?,
            b'x' => composite("%m/%d/%y")?,
            b'X' => composite("%H:%M:%S")?,
            b'r' => composite("%I:%M:%S %p")?,
            b'Z' => self.zone(),
            b's' => {
                let mktime = self.vm.import("time", 0)?.get_attr("mktime", self.vm)?;
                let seconds = mktime.call((self.fields.to_owned(),), self.vm)?;
                seconds.try_float(self.vm)?.to_f64().to_string()
            }
            _ => return Ok(None),
        }))
    }

    fn zone(&self) -> String {
        let vm = self.vm;
        let named = self
            .fields
            .get_attr("tm_zone", vm)
            .ok()
            .and_then(|zone| text::of(&zone));
        let summer_time = self
            .fields
            .downcast_ref::<PyTuple>()
            .and_then(|it| it.as_slice().get(8));
        let is_unknown =
            summer_time.is_some_and(|flag| flag.try_to_value::<i64>(vm).is_ok_and(|flag| flag < 0));
        named.unwrap_or_else(|| if is_unknown { "" } else { "UTC" }.to_owned())
    }
}

/// Applies glibc's flags: `^` for upper case, `#` for the other case, and a width.
fn styled(text: String, letter: u8, flags: &str, width: usize) -> String {
    let text = match letter {
        b'p' | b'Z' if flags.contains('#') => text.to_lowercase(),
        b'a' | b'A' | b'b' | b'B' | b'h' if flags.contains('#') => text.to_uppercase(),
        _ if flags.contains('^') && letter != b'P' => text.to_uppercase(),
        _ => text,
    };
    let fill = if flags.trim_start_matches(['^', '#']).starts_with('0') {
        "0"
    } else {
        " "
    };
    fill.repeat(width.saturating_sub(text.len())) + &text
}
