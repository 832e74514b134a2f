//! The overrides for the executor, the limits, the environment, the reset and the guards, each
//! under its reason.
//!
//! Those that correct a wrong answer are in `faults`, and those that correct a slow one in
//! `cliffs`. Guarded attributes have their own table, `allowlist::guarded`, which Docker shares.

use rustpython_vm::AsObject;

use super::row::Owners::{self, Module, Types, Where};
use super::row::Replacement::{Attribute, Call, Size, Slots};
use super::row::{Override, slots, table, types};
use crate::interpreter::environment::{addresses, c_locale, clock, local_time, random, streams};
use crate::interpreter::executor::hooks;
use crate::interpreter::guards::{
    attributes, classes, constructors, given_builtins, graded, loading, proxies, recognition,
};
use crate::interpreter::library::changes;
use crate::interpreter::limits::checkpoints;
use crate::interpreter::limits::estimate::POINTER;
use crate::interpreter::limits::sizes::{calls, chunked, json, operators, source, splitting};
use crate::interpreter::reset::barrier;
use crate::interpreter::vm::descriptors::{read, write};

const ANY: Owners = Where(|_, _| true);
const ALL_BUT_OBJECT: Owners = Where(|class, context| !class.is(context.types.object_type));
const EXCEPTIONS: Owners =
    Where(|class, context| class.is_subtype(context.exceptions.base_exception_type));
const INTEGERS: Owners = Where(|class, context| class.is_subtype(context.types.int_type));
const TEXT: Owners = Types(&["str", "bytes", "bytearray"]);
/// Sequences that are far smaller than a list of their items.
const COMPACT: Owners = Types(&["range", "str", "bytes", "bytearray", "array", "memoryview"]);

macro_rules! clock {
    ($show:expr) => {
        Call(|arguments, original, vm| clock::clock_function($show, arguments, original, vm))
    };
}

pub static TABLE: &[Override] = table! {
    // Only functions that RustPython runs need this guard, so it goes inside the executor's hooks.
    "Native code would import through builtins of the snippet's making" {
        types!("function"), [] => slots!(call => given_builtins::call);
        types!("function"), [] => slots!(vectorcall => given_builtins::vectorcall);
    }

    // The executor.

    "The executor runs a snippet's functions and generators, and must know when any other Python code runs" {
        types!("function"), [] => slots!(call => hooks::call);
        types!("function"), [] => slots!(vectorcall => hooks::vectorcall);
        types!("generator" "coroutine_wrapper" "async_generator_asend" "async_generator_athrow"),
            [] => slots!(iternext => hooks::next);
        types!("generator" "coroutine" "coroutine_wrapper" "async_generator_asend" "async_generator_athrow"),
            ["send", "throw", "close"] => Call(hooks::resume_by_method);
        types!("generator" "coroutine" "async_generator"), [] => slots!(del => hooks::finalise);
    }
    "RustPython does not know the state of a generator that the executor runs" {
        types!("generator"), ["gi_running"] => Attribute(hooks::read_running, write);
        types!("generator"), ["gi_suspended"] => Attribute(hooks::read_suspended, write);
        types!("generator"), ["gi_yieldfrom"] => Attribute(hooks::read_delegate, write);
    }

    // Limits.

    "Native code can loop over an iterator without running an instruction" {
        ANY, ["__next__"] => slots!(iternext => checkpoints::next);
    }
    "A container's repr can hold that of one item a million times" {
        ANY, [] => slots!(repr => checkpoints::item_text);
    }
    "These visit an object's parts, and shared parts make that exponential" {
        types!("tuple" "list" "dict" "set" "frozenset" "slice" "deque" "defaultdict" "OrderedDict"
            "SimpleNamespace" "GenericAlias" "Union" "mappingproxy" "method" "partial" "cell"
            "staticmethod" "classmethod" "repeat" "itemgetter" "methodcaller"),
            ["__repr__"] => slots!(repr => checkpoints::text);
        types!("tuple" "list" "dict" "set" "frozenset" "slice" "deque" "defaultdict" "OrderedDict"
            "SimpleNamespace" "GenericAlias" "Union" "mappingproxy" "method" "cell"),
            ["__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"] => slots!(richcompare => checkpoints::compare);
        // List no unhashable type here: RustPython recognises one by its slot's address.
        types!("tuple" "frozenset" "slice" "GenericAlias" "Union" "mappingproxy" "method"),
            ["__hash__"] => slots!(hash => checkpoints::hash);
        EXCEPTIONS, ["__repr__", "__str__"] => slots!(repr, str => checkpoints::error_text);
    }
    "These delegate to an object that they hold, so a chain of them recurses natively" {
        types!("method" "method-wrapper" "wrapper_descriptor" "partial" "staticmethod" "GenericAlias"
            "_lru_cache_wrapper" "methodcaller" "attrgetter" "itemgetter" "KeyWrapper" "type"
            "builtin_function_or_method" "method_descriptor"),
            ["__call__"] => slots!(call => checkpoints::call);
        types!("method" "wrapper_descriptor" "type" "builtin_function_or_method" "method_descriptor"),
            [] => slots!(vectorcall => checkpoints::vectorcall);
        types!("method" "GenericAlias"), ["__getattribute__"] => slots!(getattro => checkpoints::attribute);
        types!("property" "classmethod"), ["__get__"] => slots!(descr_get => checkpoints::get);
        types!("property"), ["__set__", "__delete__"] => slots!(descr_set => checkpoints::set);
        types!("getset_descriptor"), [] => slots!(descr_get => checkpoints::native_get);
        types!("mappingproxy"), [] => slots!(iter => checkpoints::iterate);
        types!("mappingproxy"), [] => slots!(as_mapping.subscript => checkpoints::subscript);
        types!("mappingproxy"), [] => slots!(as_sequence.length => checkpoints::length);
        types!("mappingproxy"), [] => slots!(as_sequence.contains => checkpoints::contains);
    }
    "An operand decides how large the result is" {
        types!("str" "bytes" "bytearray" "list" "tuple" "deque" "array"), ["__mul__", "__rmul__", "__imul__"]
            => slots!(as_sequence.repeat, as_sequence.inplace_repeat => operators::repeat);
        types!("str" "bytes" "bytearray" "list" "tuple" "deque" "array"), ["__add__"]
            => slots!(as_sequence.concat => operators::concatenate);
        types!("bytearray" "list" "deque" "array"), ["__iadd__"] => slots!(as_sequence.inplace_concat => operators::extend);
        TEXT, ["__mod__", "__rmod__"] => slots!(as_number.remainder, as_number.right_remainder => operators::interpolate);
        INTEGERS, ["__lshift__", "__rlshift__"] => slots!(as_number.lshift, as_number.right_lshift => operators::shift);
        INTEGERS, ["__pow__", "__rpow__"] => slots!(as_number.power, as_number.right_power => operators::power);
    }
    "An argument decides how large the result is" {
        types!("bytearray"), ["__init__"] => slots!(init => calls::initialise);
        types!("bytes" "product"), [] => slots!(new => calls::construct);
        types!("combinations" "combinations_with_replacement" "permutations"), [] => slots!(new => calls::choose);
        TEXT, ["center", "ljust", "rjust", "zfill"] => Size(|call| call.index(1, "width"));
        TEXT, ["expandtabs"] => Size(calls::expanded_size);
        TEXT, ["join"] => Size(calls::joined_size);
        TEXT, ["replace"] => Size(calls::replaced_size);
        types!("str" "int" "float" "complex"), ["__format__"] => Size(calls::formatted_size);
        types!("int"), ["to_bytes"] => Size(|call| call.index(1, "length"));
        types!("int"), ["__round__"] => Size(calls::rounding_size);
        types!("bytearray"), ["resize"] => Size(|call| call.index(1, "size"));
        types!("BytesIO"), ["write"] => Size(calls::gap_size);
        types!("Random"), ["getrandbits"] => Size(|call| Ok(call.index(1, "k")? / 4));
        types!("HASHXOF"), ["digest"] => Size(|call| call.index(1, "length"));
        types!("HASHXOF"), ["hexdigest"] => Size(|call| Ok(call.index(1, "length")?.saturating_mul(3)));
        types!("Struct"), ["pack"] => Size(|call| call.native_count("size"));
        Module("math"), ["factorial"] => Size(calls::factorial_size);
        Module("math"), ["perm"] => Size(calls::permutations_size);
        Module("math"), ["comb"] => Size(calls::combinations_size);
        Module("_struct"), ["pack"] => Size(|call| Ok(call.largest_number(0)));
        Module("itertools"), ["tee"] => Size(|call| Ok(call.index(1, "n")?.saturating_mul(8 * POINTER)));
        Module("_hashlib"), ["pbkdf2_hmac"] => Size(|call| call.index(4, "dklen"));
        Module("_hashlib"), ["scrypt"] => Size(calls::scrypt_size);
    }
    "The result can be many times the size of the input" {
        TEXT, ["split", "rsplit"] => Size(splitting::split_size);
        TEXT, ["splitlines"] => Size(splitting::lines_size);
        TEXT, ["__repr__"] => slots!(repr => operators::show);
        types!("str"), ["encode", "casefold"] => Size(|call| Ok(call.size(0)));
        Module("builtins"), ["compile"] => Size(source::compiled_size);
        Module("builtins"), ["bin"] => Size(calls::binary_size);
        types!("array" "memoryview"), ["tolist"] => Call(chunked::to_list);
        types!("Struct"), ["unpack", "unpack_from"] => Size(splitting::unpacked_size);
        Module("_struct"), ["unpack", "unpack_from"] => Size(splitting::unpacked_size);
        types!("Encoder"), [] => slots!(new => json::new_encoder);
        types!("Encoder"), ["__call__"] => slots!(call => json::encode);
        Module("_json"), ["encode_basestring", "encode_basestring_ascii"] => Size(json::string_size);
        types!("_ZlibDecompressor" "BZ2Decompressor" "LZMADecompressor"), ["decompress"] => Call(chunked::decompress);
    }
    "These allocate the size that is asked for, however little data there is" {
        types!("BufferedReader" "BufferedRandom" "BufferedRWPair"), ["read", "read1"] => Call(chunked::read);
        types!("_RawIOBase"), ["read"] => Call(chunked::read);
        types!("BufferedReader" "BufferedWriter" "BufferedRandom" "BufferedRWPair"), ["__init__"] => slots!(init => chunked::cap_buffer);
    }
    "One call could go on for minutes past the deadline" {
        types!("Compress" "BZ2Compressor" "LZMACompressor"), ["compress"] => Call(chunked::compress);
    }
    "Whatever collects an iterable allocates its announced length at once" {
        ANY, ["__length_hint__"] => Call(calls::length_hint);
        COMPACT, [] => slots!(iter => operators::iterate);
        COMPACT, [] => slots!(as_sequence.length => operators::length);
        types!("range"), [] => slots!(as_mapping.length => operators::mapping_length);
    }

    // The environment.

    "A worker pays a system call for each write" {
        Module("builtins"), ["print"] => Call(streams::print);
    }
    "A repeatable run has a clock and randomness of its own" {
        Module("time"), ["time"] => clock!(|now, vm| clock::seconds(now.wall, vm));
        Module("time"), ["time_ns"] => clock!(|now, vm| vm.new_pyobj(now.wall));
        Module("time"), ["monotonic", "perf_counter", "process_time"] => clock!(|now, vm| clock::seconds(now.steady, vm));
        Module("time"), ["monotonic_ns", "perf_counter_ns", "process_time_ns"] => clock!(|now, vm| vm.new_pyobj(now.steady));
        Module("time"), ["gmtime"] => Call(clock::gmtime);
        types!("Random"), ["seed"] => Call(random::seed_generator);
    }
    "A replay would find other addresses" {
        Module("builtins"), ["id"] => Call(addresses::id);
        types!("object" "function" "generator" "coroutine"), ["__repr__"] => slots!(repr => addresses::repr);
        ANY, [] => slots!(repr => addresses::repr);
        types!("object" "type" "function"), ["__hash__"] => slots!(hash => addresses::hash);
    }
    "The host's time zone and locale would show" {
        types!("date"), ["fromtimestamp"] => Call(local_time::date_from_timestamp);
        types!("datetime"), ["fromtimestamp"] => Call(local_time::from_timestamp);
        types!("datetime"), ["now"] => Call(local_time::now);
        types!("datetime"), ["utcnow"] => Call(local_time::utc_now);
        types!("datetime"), ["timestamp", "astimezone"] => Call(local_time::naive_as_utc);
        Module("time"), ["strftime"] => Call(c_locale::strftime);
        types!("int"), ["__format__"] => Call(|arguments, original, vm| c_locale::format_number("d", arguments, original, vm));
        types!("float" "complex"), ["__format__"] => Call(|arguments, original, vm| c_locale::format_number("g", arguments, original, vm));
    }

    // The reset.

    "A setter can keep its value where no snapshot looks" {
        types!("getset_descriptor" "member_descriptor"), ["__set__", "__delete__"] => slots!(descr_set => barrier::set);
    }

    // Guards.

    "If the library called it back, the constructor would give a function the real builtins" {
        types!("function"), [] => Slots(constructors::guard_function);
    }
    "No hook of the snippet's may run while a module loads" {
        types!("type"), ["__setattr__", "__delattr__"] => slots!(setattro => changes::set_on_class);
        types!("getset_descriptor" "member_descriptor"), ["__set__", "__delete__"] => slots!(descr_set => changes::set_native);
        types!("generator" "coroutine" "async_generator"), [] => slots!(del => loading::finalise);
        types!("function"), ["__call__"] => slots!(call => loading::call);
        types!("function"), [] => slots!(vectorcall => loading::vectorcall);
        types!("generator" "coroutine_wrapper" "async_generator_asend" "async_generator_athrow"),
            ["__next__"] => slots!(iternext => loading::next);
        types!("generator" "coroutine" "coroutine_wrapper" "async_generator_asend" "async_generator_athrow"),
            ["send", "throw", "close"] => Call(loading::resume);
    }
    "A graded program must not change the classes that its tests rely on" {
        types!("type"), ["__setattr__", "__delattr__"] => slots!(setattro => graded::classes::set);
    }
    "These would show which names other runs have used" {
        types!("type"), [] => slots!(new => classes::new);
        types!("methodcaller"), [] => slots!(new => classes::new_method_caller);
    }
    "Hand-made bytecode is not memory-safe" {
        types!("code"), [] => Slots(constructors::guard_code);
        types!("code"), ["replace", "__replace__"] => Call(constructors::replace_code);
    }
    "The result of `__reduce__` can hold a builtin that is not granted" {
        ALL_BUT_OBJECT, ["__reduce__"] => Call(attributes::reduce);
    }
    "`type.__setattr__` checks that a type is mutable, but these can be called directly" {
        types!("type"), ["__abstractmethods__", "__doc__"] => Attribute(read, attributes::write_mutable_class);
    }
    "Reading annotations would cache them in the class, for every run in the process to share" {
        types!("type"), ["__annotations__"] => Attribute(attributes::read_annotations, attributes::write_mutable_class);
        types!("type"), ["__annotate__"] => Attribute(attributes::read_annotate, attributes::write_mutable_class);
    }
    "Some of these functions are shared by every interpreter in the process" {
        types!("builtin_function_or_method"), ["__module__"] => Attribute(read, attributes::write_while_loading);
    }
    "The library must get a frame that leads to no real globals" {
        Module("sys"), ["_getframe"] => Call(proxies::get_frame);
    }
    "A denial is reported even if it is caught" {
        types!("NameError"), ["name"] => Attribute(read, recognition::write_missing_name);
    }
    "`AttributeError.obj` would leak the object that library code was reading" {
        types!("AttributeError"), ["obj"] => Attribute(read, attributes::write_unless_private);
    }
};
