//! Corrections of answers that differ from CPython's, each with its reason and the probe that shows
//! the fault.
//!
//! One with no overrides is corrected outside the native types, in the file that its reason names.

use rustpython_vm::{AsObject, PyPayload};

use super::row::Owners::{self, Module, Where};
use super::row::Replacement::{Arguments, Attribute, Call, Class, Method, Slots};
use super::row::{COMPARISONS, Correction, corrections, slots, types};
use crate::interpreter::library::corrections::messages::{calls, wording};
use crate::interpreter::library::corrections::parameters::Kind::{
    Affixes, Bound, Encoded, List, Text, TextOrNone, Truth,
};
use crate::interpreter::library::corrections::parameters::{self, NAMED, Parameter};
use crate::interpreter::library::corrections::{
    aggregates, bytes, copying, csv, defaults, dicts, exceptions, formats, growth, numbers,
    packing, regex, reprs, sequences, sets, streams, surrogates, templates,
};

use crate::interpreter::vm::descriptors::{read, write};

const BYTES: Owners = types!("bytes" "bytearray");
const TEXT: Owners = types!("str" "bytes" "bytearray");
const REWORDED: Owners =
    types!("TypeError" "ValueError" "OverflowError" "RecursionError" "UnboundLocalError");
const BASE_EXCEPTION: Owners =
    Where(|class, context| class.is(context.exceptions.base_exception_type));

macro_rules! arguments {
    ($($position:tt $keyword:literal $kind:expr),+) => { Arguments(&[$(Parameter($position, $keyword, $kind)),+]) };
}

pub static FAULTS: &[Correction] = corrections! {
    // The compiler.

    "The compiler folds arithmetic on literals by other rules: `vm/code/mending.rs`", "faults/folded_int_division" {}
    "The compiler refuses a chain of 1,000 operators or calls: `vm/code.rs`", "faults/long_sum_expression" {}
    "A syntax error does not name an invalid character: `vm/code/syntax_errors.rs`", "faults/message_syntax" {}

    // Dicts and sets.

    "Dicts are compared through `__getitem__` and `__missing__`", "faults/dict_equality_calls_missing" {
        types!("dict" "defaultdict"), COMPARISONS => slots!(richcompare => dicts::compare);
    }
    "A subclass's items are copied through `__getitem__`", "faults/dict_subclass_copies" {
        types!("dict" "defaultdict"), ["__init__"] => slots!(init => dicts::initialise);
        types!("dict" "defaultdict"), ["__or__", "__ror__"] => slots!(as_number.or, as_number.right_or => dicts::merge);
        types!("dict" "defaultdict"), ["__ior__"] => slots!(as_number.inplace_or => dicts::merge_in_place);
        types!("dict"), [] => slots!(vectorcall => dicts::construct);
        types!("dict"), ["update"] => Call(dicts::update);
        types!("dict"), ["copy"] => Call(dicts::copy);
    }
    "`**` copies a subclass's items through `__getitem__`; `vm/code/mending.rs` sends its operand here", "faults/dict_subclass_unpacking" {
        types!("ellipsis"), [] => slots!(getattro => dicts::offer_unpack);
    }
    "Views of a dict compare through `__missing__`", "faults/dict_view_comparisons" {
        types!("dict_keys" "dict_items"), COMPARISONS => slots!(richcompare => sets::compare_view);
    }
    "An `OrderedDict`'s views are of no abstract class: `patch_collections.py`", "faults/ordereddict_view_classes" {}
    "An `OrderedDict`'s views cannot be compared as sets, and do not show their items: `corrections/ordered_dict`", "faults/ordereddict_view_as_set" {}
    "A set's in-place operators do not defer to an operand that is no set", "faults/set_in_place_with_view" {
        types!("set"), ["__ior__", "__iand__", "__isub__", "__ixor__"] => slots!(
            as_number.inplace_or, as_number.inplace_and, as_number.inplace_subtract, as_number.inplace_xor => sets::in_place);
    }

    // Numbers.

    "`min` and `max` collect the whole iterable first", "faults/extremes_are_lazy" {
        Module("builtins"), ["min"] => Call(|arguments, _, vm| aggregates::min(arguments, vm));
        Module("builtins"), ["max"] => Call(|arguments, _, vm| aggregates::max(arguments, vm));
    }
    "`sum` lets rounding errors add up", "faults/sum_rounding" {
        Module("builtins"), ["sum"] => Call(|arguments, _, vm| aggregates::sum(arguments.bind_for(vm, "sum")?, vm));
    }
    "`**` takes -0.0 and minus infinity for negative numbers", "faults/pow_negative_zero" {
        types!("float"), ["__pow__", "__rpow__"] => slots!(as_number.power, as_number.right_power => numbers::float_power);
    }
    "A quotient of zero has no sign", "faults/int_quotient_zero" {
        types!("int" "bool"), ["__truediv__", "__rtruediv__"]
            => slots!(as_number.true_divide, as_number.right_true_divide => numbers::divide_ints);
    }
    "`float` refuses an integer that rounds down to the largest float", "faults/float_of_int_near_max" {
        types!("int"), ["__float__"] => slots!(as_number.float => numbers::int_to_float);
    }
    "Comparing a complex number with an integer rounds the integer first", "faults/complex_eq_big_int" {
        types!("complex"), COMPARISONS => slots!(richcompare => numbers::compare_complex);
    }
    "The base of `log` must be a float, and not 1", "faults/math_log_base_one" {
        Module("math"), ["log"] => Call(numbers::log);
    }
    "`real`, `conjugate` and `count` give a subclass's instance, not a plain number", "faults/float_subclass_real" {
        types!("float"), ["real"] => Attribute(numbers::real_part, write);
        types!("float"), ["conjugate"] => Call(numbers::conjugate);
        types!("count"), [] => slots!(new => numbers::new_count);
    }
    "`from_bytes` does not call a subclass", "faults/int_subclass_from_bytes" {
        types!("int"), ["from_bytes"] => Call(numbers::from_bytes);
    }

    // Text and bytes.

    "The format `c` panics on a surrogate", "everyday/surrogates_formatted" {
        types!("int"), ["__format__"] => Call(surrogates::format);
    }
    "`format` shows an integer that is too large for a float as infinity", "faults/format_huge_int" {
        types!("int"), ["__format__"] => Call(formats::huge_int);
    }
    "With no type, a complex number's format never uses an exponent", "faults/complex_format" {
        types!("complex"), ["__format__"] => Call(formats::complex);
    }
    "`format` and `format_map` parse the whole template before they fill any of it in", "faults/template_fault_order" {
        types!("str"), ["format"] => Call(templates::format);
        types!("str"), ["format_map"] => Call(templates::format_map);
    }
    "`strip` takes bytes for UTF-8", "faults/bytes_strip" {
        BYTES, ["strip"] => Call(bytes::strip::<true, true>);
        BYTES, ["lstrip"] => Call(bytes::strip::<true, false>);
        BYTES, ["rstrip"] => Call(bytes::strip::<false, true>);
    }
    "`isalpha` and `isalnum` take bytes for Latin-1", "faults/bytes_letters" {
        BYTES, ["isalpha", "isalnum"] => Call(bytes::ascii_only);
    }
    "`StringIO` overwrites bytes, not characters", "faults/stringio_overwrite" {
        Module("_io"), ["StringIO"] => Class(streams::StringIo::class);
    }
    "`BytesIO.seek` cannot go from the end to before the start", "faults/bytesio_seek_before_start" {
        types!("BytesIO"), ["seek"] => Call(streams::seek_bytes);
    }
    "`readlines` reads a line more when it has just reached the hint", "faults/bytesio_readlines_hint" {
        types!("BytesIO"), ["readlines"] => Method(streams::read_byte_lines);
    }
    "A CSV dialect's characters are bytes, and its rules for quoting differ", "faults/csv_non_ascii_dialect" {
        Module("_csv"), ["Dialect"] => Class(csv::Dialect::class);
        Module("_csv"), ["Reader"] => Class(csv::Reader::class);
        Module("_csv"), ["Writer"] => Class(csv::Writer::class);
    }
    "The regex engine keeps stale groups, and can loop for ever", "faults/re_atomic_stale_group" {
        Module("_sre"), ["compile"] => Call(regex::compile);
        Module("_sre"), ["template"] => Call(regex::template);
    }

    // Protocols.

    "A call panics if there are more defaults than parameters", "faults/extra_defaults" {
        types!("function"), ["__defaults__"] => Attribute(defaults::read, defaults::write);
        types!("function"), ["__code__"] => Attribute(read, defaults::write);
        types!("function"), [] => slots!(new => defaults::new_function);
    }
    "Positions and counts must be an `int`, not just `__index__`", "faults/index_protocol" {
        TEXT, ["find", "rfind", "index", "rindex", "count", "startswith", "endswith"] => arguments!(2 "" Bound, 3 "" Bound);
        types!("enumerate"), [] => slots!(new => parameters::new_enumerate);
        types!("batched"), [] => slots!(new => parameters::new_batched);
        Module("math"), ["ldexp"] => Call(numbers::ldexp);
    }
    "Flags must be a `bool` or an `int`, not just something true or false", "faults/truth_of_flags" {
        Module("builtins"), ["sorted"] => arguments!(NAMED "reverse" Truth);
        types!("list"), ["sort"] => arguments!(NAMED "reverse" Truth);
        TEXT, ["splitlines"] => arguments!(1 "keepends" Truth);
        types!("zip" "map"), [] => slots!(new => parameters::new_strict);
    }
    "A list grows by just an iterator's length, so mimalloc moves it time and again", "faults/list_keeps_room" {
        types!("list"), ["extend"] => Call(growth::extend);
        types!("list"), ["__iadd__"] => slots!(as_sequence.inplace_concat => growth::add_in_place);
    }
    "A copy loses a subclass's slots", "faults/copy_bytearray_subclass_slots" {
        types!("set" "frozenset"), ["__reduce__"] => Call(copying::with_state);
        types!("bytearray"), ["__reduce__", "__reduce_ex__"] => Call(copying::with_state);
    }
    "A copy of an exception loses its notes", "faults/copy_exception_notes" {
        BASE_EXCEPTION, ["__setstate__"] => Call(exceptions::set_state);
    }
    "Some exceptions' constructors silently drop keywords", "faults/exception_keywords" {
        Where(exceptions::drops_keywords), ["__init__"] => slots!(init => exceptions::initialise);
    }
    "A copy of a `defaultdict` loses its subclass", "faults/copy_defaultdict_subclass" {
        types!("defaultdict"), ["copy", "__copy__"] => Call(dicts::copy_default);
    }

    // Reprs, and the types of exceptions.

    "An array shows a float as Rust does", "faults/array_float_repr" {
        types!("array"), ["__repr__"] => slots!(repr => reprs::array);
    }
    "A `mappingproxy`, which has no `__str__` of its own, prints as its repr", "faults/mappingproxy_text" {
        types!("object"), ["__str__"] => slots!(str => reprs::proxy_text);
    }
    "The group that `except*` makes shows a tuple", "faults/exception_group_repr" {
        types!("BaseExceptionGroup"), [] => Slots(reprs::list_group_members);
    }
    "`pack` raises `TypeError` for a bad value, and miscounts the values", "faults/struct_pack_error_type" {
        Module("_struct"), ["pack"] => Call(packing::pack);
        Module("_struct"), ["pack_into"] => Call(packing::pack_into);
        types!("Struct"), ["pack"] => Call(packing::pack);
        types!("Struct"), ["pack_into"] => Call(packing::pack_into);
    }

    // Messages.

    "An instruction raises in RustPython's words", "faults/message_unbound_local" {
        BASE_EXCEPTION, ["__str__", "__reduce__"] => Call(wording::text);
        BASE_EXCEPTION, ["args"] => Attribute(wording::arguments, write);
        REWORDED, ["__repr__"] => slots!(repr => wording::repr);
    }
    "One wording serves for every wrong number of arguments", "faults/message_argument_count" {
        types!("builtin_function_or_method" "method_descriptor"), ["__call__"] => slots!(call => calls::call);
        types!("builtin_function_or_method" "method_descriptor"), [] => slots!(vectorcall => calls::vectorcall);
    }
    "Errors do not say which argument has the wrong type", "faults/message_argument_type" {
        types!("str"), ["split", "rsplit"] => arguments!(1 "sep" TextOrNone("must be str or None, not {}"));
        types!("str"), ["partition", "rpartition"] => arguments!(1 "" Text("must be str, not {}"));
        types!("str"), ["replace"] => arguments!(
            1 "" Text("replace() argument 1 must be str, not {}"), 2 "" Text("replace() argument 2 must be str, not {}"));
        types!("str"), ["find"] => arguments!(1 "" Text("find() argument 1 must be str, not {}"));
        types!("str"), ["rfind"] => arguments!(1 "" Text("rfind() argument 1 must be str, not {}"));
        types!("str"), ["index"] => arguments!(1 "" Text("index() argument 1 must be str, not {}"));
        types!("str"), ["rindex"] => arguments!(1 "" Text("rindex() argument 1 must be str, not {}"));
        types!("str"), ["count"] => arguments!(1 "" Text("count() argument 1 must be str, not {}"));
        types!("str"), ["strip"] => arguments!(1 "" TextOrNone("strip arg must be None or str"));
        types!("str"), ["lstrip"] => arguments!(1 "" TextOrNone("lstrip arg must be None or str"));
        types!("str"), ["rstrip"] => arguments!(1 "" TextOrNone("rstrip arg must be None or str"));
        types!("str"), ["startswith"] => arguments!(1 "" Affixes("tuple for startswith must only contain str, not {}"));
        types!("str"), ["endswith"] => arguments!(1 "" Affixes("tuple for endswith must only contain str, not {}"));
        types!("str"), ["removeprefix"] => arguments!(1 "" Text("removeprefix() argument must be str, not {}"));
        types!("str"), ["removesuffix"] => arguments!(1 "" Text("removesuffix() argument must be str, not {}"));
        types!("str"), ["center", "ljust", "rjust"] => arguments!(2 "" Text("The fill character must be a unicode character, not {}"));
        types!("str"), ["encode"] => arguments!(
            1 "encoding" Text("encode() argument 'encoding' must be str, not {}"),
            2 "errors" Text("encode() argument 'errors' must be str, not {}"));
        BYTES, ["decode"] => arguments!(
            1 "encoding" Text("decode() argument 'encoding' must be str, not {}"),
            2 "errors" Text("decode() argument 'errors' must be str, not {}"));
        types!("str"), [] => slots!(new => parameters::new_str);
        BYTES, ["__add__", "__iadd__"] => slots!(as_sequence.concat, as_sequence.inplace_concat => bytes::concatenate);
        Module("builtins"), ["reversed"] => Call(sequences::reversed);
        Module("builtins"), ["format"] => arguments!(1 "" Text("format() argument 2 must be str, not {}"));
        Module("builtins"), ["print"] => arguments!(
            NAMED "sep" TextOrNone("sep must be None or a string, not {}"),
            NAMED "end" TextOrNone("end must be None or a string, not {}"));
        Module("_heapq"), ["heappush"] => arguments!(0 "" List("heappush() argument 1 must be list, not {}"));
        Module("_heapq"), ["heappop"] => arguments!(0 "" List("heappop() argument must be list, not {}"));
        Module("_heapq"), ["heappushpop"] => arguments!(0 "" List("heappushpop() argument 1 must be list, not {}"));
        Module("_heapq"), ["heapreplace"] => arguments!(0 "" List("heapreplace() argument 1 must be list, not {}"));
        Module("_heapq"), ["heapify"] => arguments!(0 "" List("heapify() argument must be list, not {}"));
        Module("_hashlib"), ["openssl_md5", "openssl_sha1", "openssl_sha224", "openssl_sha256", "openssl_sha384", "openssl_sha512",
            "openssl_sha3_224", "openssl_sha3_256", "openssl_sha3_384", "openssl_sha3_512"]
            => arguments!(0 "data" Encoded);
        types!("HASH"), ["update"] => arguments!(1 "" Encoded);
    }
    "Errors for a missing item or index are not in CPython's words", "faults/message_list_index" {
        types!("list" "deque" "range"), ["index"] => Call(sequences::index);
        types!("list"), ["remove"] => Call(sequences::remove);
        BYTES, ["index", "rindex"] => Call(bytes::index);
        types!("bytearray" "array"), ["__getitem__"] => slots!(as_mapping.subscript => sequences::named_get);
        types!("bytearray" "array"), ["__setitem__", "__delitem__"] => slots!(as_mapping.ass_subscript => sequences::named_set);
    }
    "An error does not say that the unhashable object was a key: `messages/wording.rs`", "faults/message_dict_key" {}
    "Errors do not show the invalid format specification", "faults/message_format_specification" {
        types!("str" "int" "float" "complex"), ["__format__"] => Call(formats::name_fault);
    }
    "`array` drops bytes that do not fill an item, and its error names a Rust type", "faults/array_partial_item" {
        types!("array"), [] => slots!(new => packing::new_array);
    }
    "An array's errors name a Rust type", "faults/message_names_rust_type" {
        types!("array"), ["append", "insert", "extend", "fromlist"] => Call(packing::store);
        types!("array"), ["__setitem__"] => slots!(as_mapping.ass_subscript => packing::set_item);
    }
};
