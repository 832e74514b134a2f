//! Corrections of performance cliffs: everyday operations that are quadratic in RustPython, or far
//! slower than in CPython.
//!
//! Each has its reason and its probe. One with no overrides is corrected in the file that its
//! reason names.

use rustpython_vm::PyPayload;

use super::row::Owners::{self, Module};
use super::row::Replacement::{Call, Class, Slots};
use super::row::{COMPARISONS, Correction, corrections, slots, types};
use crate::interpreter::library::corrections::{
    byte_queues as queues, growth, hashes, json, lru_cache, many_arguments, ordered_dict,
    sequences, sets, tombstones,
};

const BYTEARRAY: Owners = types!("bytearray");

pub static CLIFFS: &[Correction] = corrections! {
    "`Decimal` is written in Python: `corrections/decimal`", "cliffs/decimal_money" {}
    "`lru_cache` searches for the oldest entry", "cliffs/lru_eviction" {
        Module("_functools"), ["_lru_cache_wrapper"] => Class(lru_cache::CachedFunction::class);
    }
    "`OrderedDict` searches for each next key", "cliffs/ordereddict_walk" {
        Module("_collections"), ["OrderedDict"] => Class(ordered_dict::OrderedDict::class);
    }
    "A dict never reuses the entry of a deleted key", "cliffs/dict_churn" {
        types!("dict" "defaultdict"), ["__delitem__"] => slots!(as_mapping.ass_subscript => tombstones::delete);
        types!("dict"), ["pop"] => Call(tombstones::after_removal);
    }
    "A set never reuses the entry of a removed item", "cliffs/set_churn" {
        types!("set"), ["remove", "discard", "difference_update", "symmetric_difference_update"] => Call(tombstones::after_removal);
    }
    "`&` on a dict's view walks its right operand, however long", "cliffs/view_intersection" {
        types!("dict_keys" "dict_items"), ["__and__", "__rand__"] => slots!(as_number.and, as_number.right_and => sets::intersect_view);
    }
    "Comparing sets copies one, even if its first item decides", "cliffs/set_comparison" {
        types!("set" "frozenset"), COMPARISONS => slots!(richcompare => sets::compare_long);
        types!("set" "frozenset"), ["isdisjoint"] => Call(sets::is_disjoint);
    }
    "`*` on a string appends one copy at a time", "cliffs/repetition" {
        types!("str" "bytes" "bytearray"), ["__mul__", "__rmul__"] => slots!(as_sequence.repeat => growth::repeat);
    }
    "The compiler folds `*` one copy at a time, even of an empty literal: `vm/code/mending.rs`", "cliffs/empty_repetition" {}
    "Taking each of `*args` moves all the later ones", "cliffs/many_arguments" {
        types!("zip" "zip_longest" "map"), [] => slots!(new => many_arguments::new_columns);
        types!("chain"), [] => slots!(new => many_arguments::new_chain);
        types!("set" "frozenset"), ["union", "difference"] => Call(many_arguments::chained);
        types!("set"), ["update"] => Call(many_arguments::chained);
        types!("set" "frozenset"), ["intersection"] => Call(many_arguments::fold);
        Module("math"), ["gcd", "lcm"] => Call(many_arguments::fold);
        Module("builtins"), ["print"] => Call(many_arguments::print);
    }
    "The table-driven codecs are written in Python: `corrections/charmaps.rs`", "cliffs/charmap_codec" {}
    "`raw_decode` scans from the text's start to find its index", "cliffs/json_raw_decode" {
        types!("Scanner"), ["__call__"] => slots!(call => json::scan);
    }
    "RustPython does not cache a tuple's hash", "cliffs/tuple_key" {
        types!("tuple"), ["__hash__"] => slots!(hash => hashes::tuple);
    }
    "RustPython does not cache the hash of bytes", "cliffs/bytes_key" {
        types!("bytes"), ["__hash__"] => slots!(hash => hashes::bytes);
    }
    "`[:]` copies an immutable sequence", "cliffs/full_slice" {
        types!("str" "bytes" "tuple"), ["__getitem__"] => slots!(as_mapping.subscript => sequences::whole_slice);
    }
    "Comparing lists counts a reference to each item, even one that both share", "cliffs/list_comparison" {
        types!("list"), COMPARISONS => slots!(richcompare => sequences::compare_lists);
    }
    "Comparing memoryviews makes an object of each byte", "cliffs/memoryview_comparison" {
        types!("memoryview"), COMPARISONS => slots!(richcompare => sequences::compare_memory);
    }
    "`translate` looks up every character anew", "cliffs/translate" {
        types!("str"), ["translate"] => Call(sequences::translate);
    }
    "Deleting from a bytearray's front moves all the rest", "cliffs/bytearray_front" {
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
        // Every other method but `append` and `+=`, which touch only the end.
        BYTEARRAY, ["__reduce__", "__reduce_ex__", "capitalize", "center", "clear", "copy", "count", "decode",
            "expandtabs", "hex", "insert", "isalnum", "isalpha", "isascii", "isdigit", "islower", "isspace",
            "istitle", "isupper", "join", "ljust", "lower", "lstrip", "partition", "remove", "removeprefix",
            "removesuffix", "replace", "resize", "reverse", "rjust", "rpartition", "rsplit", "rstrip", "split",
            "splitlines", "strip", "swapcase", "title", "translate", "upper", "zfill"] => Call(queues::compacted);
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
