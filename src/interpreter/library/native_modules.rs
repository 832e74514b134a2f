//! Which native modules and functions exist. None that reaches the host does, so a snippet that got
//! past the guards would still find none.
//!
//! Each table lists what is kept, so a new RustPython, or another crate turning on its `host_env`
//! feature, adds nothing.

use rustpython_vm::builtins::{PyDict, PyModuleDef};
use rustpython_vm::function::FuncArgs;
use rustpython_vm::{Py, PyResult, VirtualMachine};

use crate::interpreter::vm::text;

/// The native modules, and who needs each.
pub const NATIVE_MODULES: &[(&str, &str)] = &[
    ("_abc", "abc"),
    ("_ast", "annotationlib"),
    ("_bisect", "bisect"),
    ("_blake2", "hashlib"),
    ("_bz2", "bz2"),
    ("_codecs", "str.encode"),
    ("_codecs_cn", "str.encode"),
    ("_codecs_hk", "str.encode"),
    ("_codecs_iso2022", "str.encode"),
    ("_codecs_jp", "str.encode"),
    ("_codecs_kr", "str.encode"),
    ("_codecs_tw", "str.encode"),
    ("_collections", "collections"),
    ("_csv", "csv"),
    ("_datetime", "datetime"),
    ("_functools", "functools"),
    ("_hashlib", "hashlib"),
    ("_heapq", "heapq"),
    ("_io", "io"),
    ("_json", "json"),
    ("_lzma", "lzma"),
    ("_md5", "hashlib"),
    ("_multibytecodec", "str.encode"),
    ("_operator", "operator"),
    ("_random", "random"),
    ("_sha1", "hashlib"),
    ("_sha3", "hashlib"),
    ("_sre", "re"),
    ("_statistics", "statistics"),
    ("_string", "string"),
    ("_struct", "struct"),
    ("_tokenize", "inspect.signature"),
    ("_types", "types"),
    ("_typing", "typing"),
    ("_warnings", "RustPython itself"),
    ("_weakref", "abc, functools"),
    ("array", "granted"),
    ("binascii", "granted"),
    ("cmath", "granted"),
    ("errno", "granted"),
    ("itertools", "granted"),
    ("math", "granted"),
    ("time", "granted"),
    ("unicodedata", "granted"),
    ("zlib", "granted"),
];

/// RustPython imports these while it starts. They are dropped before any snippet runs.
pub const BOOT_MODULES: &[&str] = &["_imp", "_thread"];

/// The key of the real `_ast`, since an empty module has that name while RustPython starts.
pub const DEFERRED_AST: &str = "_ast.deferred";

/// Of the modules that hold host functions too, the members that stay.
const KEPT_MEMBERS: &[(&str, &str)] = &[
    (
        "sys",
        "_getframe _getframemodulename get_asyncgen_hooks set_asyncgen_hooks \
         byteorder exc_info exception exit flags float_info float_repr_style \
         get_int_max_str_digits getdefaultencoding getfilesystemencodeerrors getfilesystemencoding \
         getrecursionlimit getsizeof hash_info hexversion implementation int_info maxsize \
         maxunicode platform set_int_max_str_digits version version_info",
    ),
    (
        "time",
        "asctime gmtime monotonic monotonic_ns perf_counter perf_counter_ns process_time \
         process_time_ns strftime strptime struct_time time time_ns",
    ),
    (
        "_io",
        "DEFAULT_BUFFER_SIZE BlockingIOError BufferedRWPair BufferedRandom BufferedReader \
         BufferedWriter BytesIO IncrementalNewlineDecoder StringIO TextIOWrapper \
         UnsupportedOperation _BufferedIOBase _IOBase _RawIOBase _TextIOBase text_encoding",
    ),
];

/// These use tables that outlast a run and that no reset can restore: the codecs' error handlers
/// and search functions, and the process's CSV settings. Modules import or call them as they load,
/// so each is replaced by a function that does nothing.
const DISABLED_MEMBERS: &[(&str, &str)] = &[
    (
        "_codecs",
        "_unregister_error register register_error unregister",
    ),
    (
        "_csv",
        "field_size_limit get_dialect list_dialects reader register_dialect unregister_dialect writer",
    ),
];

const HOST_BUILTINS: &[&str] = &[
    "breakpoint",
    "exit",
    "input",
    "open",
    "quit",
    "__loader__",
    "__spec__",
];

pub fn is_native(module: &str) -> bool {
    NATIVE_MODULES.iter().any(|(name, _)| *name == module)
}

pub fn definition(module: &str, vm: &VirtualMachine) -> Option<&'static PyModuleDef> {
    let key = if module == "_ast" {
        DEFERRED_AST
    } else {
        module
    };
    vm.state
        .module_defs
        .get(key)
        .copied()
        .filter(|_| is_native(module))
}

/// Removes from a module whatever reaches the host or another run.
pub fn strip(module: &str, members: &Py<PyDict>, vm: &VirtualMachine) -> PyResult<()> {
    let kept = KEPT_MEMBERS
        .iter()
        .find(|(name, _)| *name == module)
        .map(|(_, kept)| Vec::from_iter(kept.split_ascii_whitespace()));
    let is_kept = |name: &str| match &kept {
        Some(kept) => name == "__name__" || kept.contains(&name),
        None if module == "builtins" => !HOST_BUILTINS.contains(&name),
        // These lead to the import system that RustPython started with.
        None => !["__loader__", "__spec__"].contains(&name),
    };
    for key in members.keys_vec() {
        if !text::of(&key).is_some_and(|name| is_kept(&name)) {
            members.del_item(&*key, vm)?;
        }
    }
    let disabled = DISABLED_MEMBERS.iter().filter(|(name, _)| *name == module);
    for name in disabled.flat_map(|(_, names)| names.split_ascii_whitespace()) {
        members.set_item(name, vm.new_function(name, |_: FuncArgs| ()).into(), vm)?;
    }
    Ok(())
}
