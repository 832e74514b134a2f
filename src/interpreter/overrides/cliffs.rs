//! The rows that mend an everyday operation that is quadratic, or far slower than CPython's.
//!
//! Each probe takes CPython a moment, and RustPython alone many seconds.

use rustpython_vm::PyPayload;

use super::row::Owners::{self, Module};
use super::row::Replacement::{Call, Class, Slots};
use super::row::{COMPARISONS, Correction, corrections, slots, types};
use crate::interpreter::library::corrections::{
    byte_queues as queues, gaps, growth, hashes, json, lru_cache, many_arguments, ordered_dict,
    sequences, sets,
};

const BYTEARRAY: Owners = types!("bytearray");

pub static CLIFFS: &[Correction] = corrections! {
    "Its methods are all Python: `corrections/decimal`", "cliffs/decimal_money" {}
    "It searches for the oldest entry", "cliffs/lru_eviction" {
        Module("_functools"), ["_lru_cache_wrapper"] => Class(lru_cache::CachedFunction::class);
    }
    "It searches for each next key", "cliffs/ordereddict_walk" {
        Module("_collections"), ["OrderedDict"] => Class(ordered_dict::OrderedDict::class);
    }
    "A key that goes and comes back leaves a gap for good", "cliffs/dict_churn" {
        types!("dict" "defaultdict"), ["__delitem__"] => slots!(as_mapping.ass_subscript => gaps::delete);
        types!("dict"), ["pop"] => Call(gaps::after);
    }
    "The same goes for a set", "cliffs/set_churn" {
        types!("set"), ["remove", "discard", "difference_update", "symmetric_difference_update"] => Call(gaps::after);
    }
    "`&` walks its right operand, however long", "cliffs/view_intersection" {
        types!("dict_keys" "dict_items"), ["__and__", "__rand__"] => slots!(as_number.and, as_number.right_and => sets::intersect_view);
    }
    "They copy a set that its first item would settle", "cliffs/set_comparison" {
        types!("set" "frozenset"), COMPARISONS => slots!(richcompare => sets::compare_long);
        types!("set" "frozenset"), ["isdisjoint"] => Call(sets::is_disjoint);
    }
    "It appends one copy at a time", "cliffs/repetition" {
        types!("str" "bytes" "bytearray"), ["__mul__", "__rmul__"] => slots!(as_sequence.repeat => growth::repeat);
    }
    "Its compiler does the same, even for copies of nothing: `vm/code/mending.rs`", "cliffs/empty_repetition" {}
    "It moves all the later arguments as it takes each", "cliffs/many_arguments" {
        types!("zip" "zip_longest" "map"), [] => slots!(new => many_arguments::new_columns);
        types!("chain"), [] => slots!(new => many_arguments::new_chain);
        types!("set" "frozenset"), ["union", "difference"] => Call(many_arguments::chained);
        types!("set"), ["update"] => Call(many_arguments::chained);
        types!("set" "frozenset"), ["intersection"] => Call(many_arguments::fold);
        Module("math"), ["gcd", "lcm"] => Call(many_arguments::fold);
        Module("builtins"), ["print"] => Call(many_arguments::print);
    }
    "The codecs with a table are Python: `corrections/charmaps.rs`", "cliffs/charmap_codec" {}
    "It counts its way to where it is to start", "cliffs/json_raw_decode" {
        types!("Scanner"), ["__call__"] => slots!(call => json::scan);
    }
    "It is worked out each time", "cliffs/tuple_key" {
        types!("tuple"), ["__hash__"] => slots!(hash => hashes::tuple);
    }
    "It is worked out each time", "cliffs/bytes_key" {
        types!("bytes"), ["__hash__"] => slots!(hash => hashes::bytes);
    }
    "`[:]` copies what cannot change", "cliffs/full_slice" {
        types!("str" "bytes" "tuple"), ["__getitem__"] => slots!(as_mapping.subscript => sequences::whole_slice);
    }
    "It takes and releases each item that two lists share", "cliffs/list_comparison" {
        types!("list"), COMPARISONS => slots!(richcompare => sequences::compare_lists);
    }
    "It makes an object of each byte", "cliffs/memoryview_comparison" {
        types!("memoryview"), COMPARISONS => slots!(richcompare => sequences::compare_memory);
    }
    "It looks each character up each time", "cliffs/translate" {
        types!("str"), ["translate"] => Call(sequences::translate);
    }
    "Deleting from the front moves all the rest", "cliffs/bytearray_front" {
        BYTEARRAY, ["__setitem__", "__delitem__"] => slots!(as_mapping.ass_subscript => queues::set);
        BYTEARRAY, ["__getitem__"] => slots!(as_mapping.subscript => queues::get);
        BYTEARRAY, ["__len__"] => slots!(as_sequence.length => queues::length);
        BYTEARRAY, [] => slots!(as_mapping.length => queues::mapping_length);
        BYTEARRAY, ["__contains__"] => slots!(as_sequence.contains => queues::contains);
        BYTEARRAY, COMPARISONS => slots!(richcompare => queues::compare);
        BYTEARRAY, ["__iter__"] => Slots(queues::replace_iterator);
        BYTEARRAY, ["pop"] => Call(queues::pop);
        BYTEARRAY, ["extend"] => Call(queues::extend);
        BYTEARRAY, ["find", "rfind", "index", "rindex", "startswith", "endswith"] => Call(queues::search);
        // All the rest but `append` and `+=`, which touch only the end.
        BYTEARRAY, ["__reduce__", "__reduce_ex__", "capitalize", "center", "clear", "copy", "count", "decode",
            "expandtabs", "hex", "insert", "isalnum", "isalpha", "isascii", "isdigit", "islower", "isspace",
            "istitle", "isupper", "join", "ljust", "lower", "lstrip", "partition", "remove", "removeprefix",
            "removesuffix", "replace", "resize", "reverse", "rjust", "rpartition", "rsplit", "rstrip", "split",
            "splitlines", "strip", "swapcase", "title", "translate", "upper", "zfill"] => Call(queues::settled);
        BYTEARRAY, ["__repr__", "__str__"] => slots!(repr, str => queues::text);
        BYTEARRAY, ["__init__"] => slots!(init => queues::initialise);
        BYTEARRAY, ["__buffer__"] => slots!(as_buffer => queues::buffer);
        BYTEARRAY, ["__add__"] => slots!(as_sequence.concat => queues::concatenate);
        BYTEARRAY, ["__mul__", "__rmul__", "__imul__"] => slots!(as_sequence.repeat, as_sequence.inplace_repeat => queues::repeat);
        BYTEARRAY, [] => slots!(as_sequence.item => queues::item);
        BYTEARRAY, [] => slots!(as_sequence.ass_item => queues::set_item);
        types!("bytes" "bytearray"), ["__mod__", "__rmod__"]
            => slots!(as_number.remainder, as_number.right_remainder => queues::interpolate);
    }
};
