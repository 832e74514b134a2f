//! Tests that need to look inside an engine.

use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::atomic::Ordering;
use std::sync::mpsc;

use rustpython_vm::builtins::PyType;
use rustpython_vm::{AsObject, Py, PyObjectRef};

use super::*;

/// Runs `inspect` on an engine that has imported all that an allowlist can grant.
pub fn with_engine<T: Send + 'static>(inspect: fn(&mut Engine) -> T) -> T {
    let grants = Grants {
        unrestricted: true,
        ..Grants::default()
    };
    with_new_engine(grants, move |engine| {
        engine.preload();
        assert!(!engine.cannot_reset, "a module does not load outside a run");
        inspect(engine)
    })
}

/// Runs `inspect` on an engine that has imported nothing.
pub fn with_new_engine<T: Send + 'static>(
    grants: Grants,
    inspect: impl FnOnce(&mut Engine) -> T + Send + 'static,
) -> T {
    let (report, result) = mpsc::channel();
    let work = move || {
        let mut engine = Engine::boot(&grants, Limits::default()).unwrap();
        report.send(crash::catch(|| inspect(&mut engine))).unwrap();
    };
    Stack::new(&Limits::default()).spawn(work).unwrap();
    let result = result.recv().unwrap();
    result.unwrap_or_else(|message| panic!("{message}"))
}

pub fn preset(name: &str) -> Grants {
    crate::Allowlist::preset(name).unwrap().grants()
}

pub fn run(engine: &mut Engine, code: &str) -> Ending {
    let request = Request {
        code: code.to_owned(),
        filename: "<test>".to_owned(),
        ..Request::default()
    };
    engine.run(request, Rc::new(EmptyHost::default()))
}

fn words(text: &str) -> BTreeSet<String> {
    text.split_whitespace().map(str::to_owned).collect()
}

/// Before you add to this list, read the module for anything that reaches the host.
#[test]
fn these_are_all_the_native_modules() {
    let registered: BTreeSet<_> = with_engine(|engine| {
        let definitions = &engine.interpreter.global_state.module_defs;
        definitions.keys().map(|name| (*name).to_owned()).collect()
    });
    let expected = "_abc _ast _ast.deferred _bisect _blake2 _bz2 _codecs _codecs_cn _codecs_hk _codecs_iso2022 \
        _codecs_jp _codecs_kr _codecs_tw _collections _csv _datetime _functools _hashlib _heapq \
        _imp _io _json _lzma _md5 _multibytecodec _operator _random _sha1 _sha3 _sre _statistics \
        _string _struct _thread _tokenize _types _typing _warnings _weakref array binascii cmath errno itertools \
        math time unicodedata zlib";
    assert_eq!(registered, words(expected));
}

/// What a snippet would find if it got past every guard.
#[test]
fn the_library_itself_cannot_reach_the_host() {
    let found: Vec<String> = with_engine(|engine| {
        let library = &engine.library;
        let reaches_host = words(
            "builtins.breakpoint _io.open_code _io.FileIO sys._baserepl sys.executable \
             time.clock_settime time.tzset os.system os.fork os.kill os.pipe posix.execv \
             _thread.start_new_thread _imp.init_frozen _socket.socket _posixsubprocess.fork_exec \
             select.select mmap.mmap _ctypes.dlopen _interpreters.create \
             _testinternalcapi.get_config gc.get_objects marshal.loads math.sqrt",
        );
        engine.interpreter.enter(|vm| {
            let exists = |path: &String| {
                let (module, name) = path.split_once('.').unwrap();
                let member = library
                    .load(module, vm)
                    .and_then(|module| module.get_attr(vm.ctx.intern_str(name), vm));
                member.is_ok_and(|member| !vm.is_none(&member))
            };
            reaches_host.into_iter().filter(exists).collect()
        })
    });
    assert_eq!(found, ["math.sqrt"]);
}

/// The snapshot sees only references. A new kind of native object in the library may keep state
/// in another form, which would last from run to run.
#[test]
fn these_are_all_the_native_kinds_that_the_snapshot_watches() {
    fn kind(object: &PyObjectRef) -> Option<String> {
        let mut bases = object.class().iter_base_chain();
        let native = bases.find(|class| class.heaptype_ext().is_none())?;
        Some(native.name().to_string())
    }
    let (kinds, reached): (BTreeSet<_>, Vec<_>) = with_engine(|engine| {
        let reached = reset::tests::lasting_objects(engine).into_iter();
        (
            engine
                .baseline
                .snapshot
                .objects()
                .filter_map(kind)
                .collect(),
            reached
                .filter_map(|(object, path)| Some((kind(&object)?, path)))
                .collect(),
        )
    });
    let made_of_references = "SimpleNamespace TypeAliasType TypeVar cell classmethod defaultdict \
        dict function int list method-wrapper module object partial property set staticmethod str \
        tuple type";
    let unchanging = "Decimal Dialect GenericAlias HeapMethodDef NoDefaultType OutputStream UCD _PlaceholderType flags \
        datetime float_info hash_info int_info itemgetter modules timedelta timezone version_info";
    let reset_by_hand = "Random _abc_data _lru_cache_wrapper";
    let out_of_reach = "OrderedDict Scanner Struct bytearray deque";
    let expected = [made_of_references, unchanging, reset_by_hand, out_of_reach];
    assert_eq!(kinds, words(&expected.join(" ")));
    let out_of_reach = words(out_of_reach);
    let in_reach = reached
        .iter()
        .filter(|(kind, _)| out_of_reach.contains(kind));
    assert_eq!(Vec::from_iter(in_reach.map(|(_, path)| path)), [""; 0]);
}

#[test]
fn ordinary_snippets_leave_the_engine_fit_for_reuse() {
    let spent: Vec<_> = with_engine(|engine| {
        let list = |suite| {
            let folder = format!("{}/tests/snippets/{suite}", env!("CARGO_MANIFEST_DIR"));
            std::fs::read_dir(folder)
                .unwrap()
                .map(|entry| entry.unwrap().path())
        };
        let mut snippets = list("everyday").chain(list("scripts")).filter(|path| {
            path.extension().is_some_and(|it| it == "py") && !path.with_extension("stdin").exists()
        });
        let spends = |path: &std::path::PathBuf| {
            let code = std::fs::read_to_string(path).unwrap();
            let ending = run(engine, &code);
            !matches!(ending, Ending::Finished(_)) || !engine.reset()
        };
        snippets.find(spends).into_iter().collect()
    });
    assert!(spent.is_empty(), "{spent:?}");
}

#[test]
fn a_class_with_slots_does_not_outlive_its_run() {
    let survivors = with_engine(|engine| {
        run(engine, "class Slotted:\n    __slots__ = ('field',)");
        assert!(engine.reset());
        let interpreter = &engine.interpreter.global_state;
        engine
            .baseline
            .free_leftovers(&engine.library, &engine.interpreter);
        let objects = interpreter.gc.get_objects(None);
        let classes = objects
            .iter()
            .filter_map(|object| object.downcast_ref::<PyType>());
        classes.filter(|class| &*class.name() == "Slotted").count()
    });
    assert_eq!(survivors, 0);
}

#[test]
fn every_override_and_guard_matches_something() {
    assert_eq!(with_engine(|_| overrides::unmatched()), [""; 0]);
}

/// A lookup on another thread can miss an attribute while its class gets a new version tag.
#[test]
fn loading_the_library_leaves_the_shared_classes_alone() {
    fn versions(engine: &mut Engine) -> BTreeSet<(String, u32)> {
        engine.interpreter.enter(|vm| {
            let version = |class: vm::native_types::NativeType| {
                // A lookup gives the class a version tag, if it has none.
                class.get_attr(vm.ctx.names.__len__);
                let version = class.tp_version_tag().load(Ordering::Acquire);
                (class.name().to_string(), version)
            };
            let mut classes = vm::native_types::sealed();
            classes.retain(|class| !class.iter_base_chain().any(is_set_up_anew));
            classes.into_iter().map(version).collect()
        })
    }
    /// RustPython changes these at each import, and `pin_module_name` cannot stop that.
    fn is_set_up_anew(class: &Py<PyType>) -> bool {
        let is_record = class
            .iter_base_chain()
            .nth(1)
            .is_some_and(|it| &*it.name() == "tuple");
        is_record || ["AST", "Generic", "_PlaceholderType"].contains(&&*class.name())
    }
    let (before, after) = (with_engine(versions), with_engine(versions));
    assert!(before.len() > 200);
    assert_eq!(&before - &after, BTreeSet::new());
}

/// A file's finalizer runs as the stopped run's frames are freed, and is stopped too.
#[test]
fn a_stopped_run_leaves_no_traceback_for_the_next() {
    let entries = with_new_engine(preset("script"), |engine| {
        let code = "import json\njson.load(open('a', 'w+'), cls=lambda: 'a' * 10**12)";
        assert!(matches!(run(engine, code), Ending::Limit(_)));
        engine.interpreter.enter(|vm| {
            let raised = limits::stop::raise(limits::stop::Halt::Interrupted, vm);
            vm::frames::entries(&raised).count()
        })
    });
    assert_eq!(entries, 0);
}
