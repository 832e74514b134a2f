//! Under `unrestricted`, a snippet is a script.

use snipbox::Snippet;

use crate::docker::harness::{builder, options_or_skip, printed, unrestricted};

#[test]
fn a_script_has_its_names_and_can_use_pickle_threads_and_processes() {
    let code = "
import inspect, multiprocessing, os, pickle, sys

class Point:
    x = 1

def square(n):
    return n * n

if __name__ == '__main__':
    print(__file__, sys.argv, sys.path[0], sys.modules['__main__'].Point is Point)
    print(pickle.loads(pickle.dumps(Point())).x, inspect.getsource(square).split()[1])
    for method in ('fork', 'spawn'):
        with multiprocessing.get_context(method).Pool(1) as pool:
            print(pool.map(square, [2, 3]))
    if os.fork():
        print(os.wait()[1])";
    let sandbox = unrestricted(options_or_skip!().cpus(1.0));
    let stdout = printed(sandbox.run(Snippet::new(code).filename("jobs/job.py")));
    assert_eq!(
        stdout,
        "/sandbox/job.py ['job.py'] /sandbox True\n1 square(n):\n[4, 9]\n[4, 9]\n0\n"
    );
}

#[test]
fn the_user_has_a_name() {
    let code = "
import getpass, pathlib, subprocess, sys
print(getpass.getuser(), pathlib.Path().owner(), pathlib.Path().group(), pathlib.Path('~sandbox').expanduser())
subprocess.run([sys.executable, '-c', 'import getpass; print(getpass.getuser())'])";
    let stdout = printed(unrestricted(options_or_skip!()).run(code));
    assert_eq!(stdout, "sandbox sandbox sandbox /tmp\nsandbox\n");
}

#[test]
fn no_file_of_the_workspace_replaces_what_the_library_is_built_on() {
    let sandbox = unrestricted(options_or_skip!());
    for name in ["json", "enum", "token", "linecache", "colorsys"] {
        let workspace = sandbox.workspace().unwrap();
        workspace
            .write(format!("{name}.py"), "print(__name__)")
            .unwrap();
    }
    let mut session = sandbox.session();
    printed(session.run("def early(): pass"));
    let code = "import json, inspect, colorsys\nprint(inspect.getsource(early), end='')";
    assert_eq!(printed(session.run(code)), "colorsys\ndef early(): pass\n");
}

#[test]
fn a_script_ends_as_python_ends_it() {
    let code = "
import atexit, threading, time

def late():
    time.sleep(0.2)
    print('thread')

atexit.register(print, 'atexit')
threading.Thread(target=late).start()
unclosed = open('unclosed', 'w')
unclosed.write('flushed')
class Last:
    def __del__(self): print('freed')
last = Last()";
    let sandbox = unrestricted(options_or_skip!());
    assert_eq!(printed(sandbox.run(code)), "thread\natexit\nfreed\n");
    assert_eq!(
        sandbox.workspace().unwrap().read("unclosed").unwrap(),
        b"flushed"
    );
}

#[test]
fn a_session_flushes_a_stream_that_the_snippet_buffers() {
    let code = "import sys; sys.stdout = open(1, 'w', closefd=False); print('buffered')";
    let mut session = unrestricted(options_or_skip!()).session();
    assert_eq!(printed(session.run(code)), "buffered\n");
}

#[test]
fn a_high_recursion_limit_is_usable() {
    let sandbox = builder(options_or_skip!())
        .max_recursion(10_000)
        .build()
        .unwrap();
    let code = "def f(n): return n and sorted([n - 1], key=f)[0] + 1\nprint(f(2_000))";
    assert_eq!(printed(sandbox.run(code)), "2000\n");
}
