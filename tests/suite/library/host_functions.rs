//! Snippets that call the caller's closures.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use snipbox::{Allowlist, Context, Finish, HostError, Limit, Sandbox, Snippet, Status, Value};

use super::{raised, repr};
use crate::support::assert_contains;

struct User(&'static str);

at_every_level! {
    fn arguments_bind_as_in_python(level) {
        let sandbox = level
            .builder()
            .function("add", ["a", "b"], |a: i64, b: Option<i64>| Ok(a + b.unwrap_or(100)))
            .function("pid", [], || Ok(std::process::id()))
            .function(
                "rest",
                ["*args", "flag", "**kwargs"],
                |args: Vec<u8>, flag: bool, kwargs: BTreeMap<String, f64>| Ok((args, flag, kwargs)),
            );
        let mut session = sandbox.build().unwrap().session();
        let calls = "add(1, 2), add(b=2, a=1), add(1), list(map(add, [1], [2]))";
        assert_eq!(repr(session.run(calls)), "(3, 3, 101, [3])");
        assert_eq!(repr(session.run("rest(1, 2, x=3, flag=True)")), "([1, 2], True, {'x': 3.0})");
        assert_eq!(repr(session.run("pid()")), std::process::id().to_string());
        for (call, complaint) in [
            ("add()", "is missing the argument 'a'"),
            ("add(1, 2, 3)", "takes at most 2 positional arguments, not 3"),
            ("add(1, a=1)", "got multiple values for argument 'a'"),
            ("add(1, c=1)", "got an unexpected keyword argument 'c'"),
            ("add('1')", "got a wrong argument 'a': expected int, got str"),
            ("add(1j)", "got a wrong argument 'a': expected int, got complex"),
        ] {
            assert_eq!(raised(&mut session, call), format!("TypeError: add(a, b) {complaint}"));
        }
    }

    fn errors_and_panics_are_exceptions(level) {
        let sandbox = level
            .builder()
            .function("parse", ["text"], |text: String| Ok(text.parse::<i32>()?))
            .function("fail", ["kind"], |kind: String| Err::<(), _>(HostError::new(kind, "no")))
            .function("bug", [], || -> Result<(), HostError> { panic!("secret") })
            .function("echo", ["value"], |value: Value| Ok(value));
        let mut session = sandbox.build().unwrap().session();
        let caught = "try: fail('ValueError')\nexcept ValueError as error: seen = str(error)\nseen";
        assert_eq!(repr(session.run(caught)), "'no'");
        assert_eq!(raised(&mut session, "fail('print')"), "RuntimeError: no");
        assert_eq!(raised(&mut session, "parse('x')"), "RuntimeError: invalid digit found in string");
        assert_eq!(raised(&mut session, "bug()"), "RuntimeError: the host function bug() panicked");
        assert_contains(&raised(&mut session, "echo(len)"), "TypeError: the host function's result");
        assert_eq!(repr(session.run("parse('7')")), "7");
    }

    fn a_function_can_end_the_run(level) {
        let calls = Mutex::new(0);
        let sandbox = level.builder().function("done", ["answer"], |answer: Value| Ok(Finish(answer)));
        let mut session = sandbox.build().unwrap().session();
        let code = "
kept = 1
print('before')
try:
    done({'a': kept})
except BaseException:
    count()
finally:
    print('after')
count()";
        let count = || {
            *calls.lock().unwrap() += 1;
            Ok(())
        };
        let outcome = session.run(Snippet::new(code).function("count", [], count)).unwrap();
        assert_eq!((outcome.finished_by(), outcome.stdout()), (Some("done"), "before\n"));
        assert!(!outcome.state_lost());
        assert_eq!(repr(Ok(outcome)), "{'a': 1}");
        assert_eq!(*calls.lock().unwrap(), 0);
        assert_eq!(repr(session.run("kept")), "1");

        let stubborn = "while True:\n try: done(2)\n except BaseException: pass";
        assert_eq!(repr(session.run(stubborn)), "2");
    }

    fn a_run_has_its_own_functions_and_context(level) {
        let sandbox = level
            .builder()
            .function("greet", ["word"], |user: Context<User>, word: String| {
                Ok(format!("{word}, {}", user.0))
            })
            .function("level", [], || Ok("sandbox"));
        let mut session = sandbox.build().unwrap().session();
        let snippet = Snippet::new("kept = once\ngreet('Hi'), level(), once()")
            .context(User("Ada"))
            .function("level", [], || Ok("run"))
            .function("once", [], || Ok(1));
        assert_eq!(repr(session.run(snippet)), "('Hi, Ada', 'run', 1)");
        assert_eq!(repr(session.run("level()")), "'sandbox'");
        assert_contains(&raised(&mut session, "greet('Hi')"), "no context");
        assert_contains(&raised(&mut session, "kept()"), "once");
    }

    fn a_function_s_time_counts_toward_the_timeout(level) {
        let timeout = Duration::from_millis(300);
        let sandbox = level.builder().timeout(timeout).function("slow", [], move || {
            std::thread::sleep(timeout);
            Ok(())
        });
        let outcome = sandbox.build().unwrap().run("slow()\nprint('late')").unwrap();
        assert_eq!((outcome.limit(), outcome.stdout()), (Some(Limit::Timeout), ""));
    }

    fn a_function_leads_nowhere_else(level) {
        let sandbox = level.builder().allowlist(Allowlist::preset("minimal").unwrap());
        let mut session = sandbox.function("tool", [], || Ok(())).build().unwrap().session();
        for route in ["__globals__", "__builtins__", "__self__.eval", "__closure__[0]", "__code__"] {
            assert_contains(&raised(&mut session, &format!("tool.{route}")), "AttributeError");
        }
        assert_eq!(session.run("open").unwrap().status(), Status::Denied);
    }

    fn a_function_may_run_a_snippet_itself(level) {
        let sandbox = level.sandbox();
        let inner = |code: String| Ok(sandbox.run(code)?.value().clone());
        let snippet = Snippet::new("inner('6 * 7')").function("inner", ["code"], inner);
        assert_eq!(repr(sandbox.run(snippet)), "42");
    }

    fn a_dynamic_function_binds_by_a_signature_made_at_run_time(level) {
        let parameters = String::from("a b=None *rest **more");
        let sandbox = level
            .builder()
            .dynamic_function("tool", parameters.split(' '), |values: Vec<Value>| Ok(Value::List(values)))
            .dynamic_function("done", ["answer"], |user: Context<User>, mut values: Vec<Value>| async move {
                Ok(Finish(Value::Tuple(vec![user.0.into(), values.remove(0)])))
            });
        let mut session = sandbox.build().unwrap().session();
        assert_eq!(repr(session.run("tool({1})")), "[{1}, None, (), {}]");
        assert_eq!(repr(session.run("tool(1, 2, 3, c=4)")), "[1, 2, (3,), {'c': 4}]");
        let missing = "TypeError: tool(a, b=None, *rest, **more) is missing the argument 'a'";
        assert_eq!(raised(&mut session, "tool(b=1)"), missing);
        assert_contains(&raised(&mut session, "tool(len)"), "TypeError: the host function's result");
        assert_eq!(repr(session.run(Snippet::new("done(1)\n2").context(User("Ada")))), "('Ada', 1)");
    }

    fn a_function_and_its_future_need_not_cross_threads(level) {
        let (count, step) = (std::cell::Cell::new(0), 2);
        let next = move || {
            count.update(|count| count + 1);
            let kept = std::rc::Rc::new(count.get());
            async move {
                std::future::ready(()).await;
                Ok(*kept)
            }
        };
        let snippet = Snippet::new("next(), next(), step()").function("next", [], next);
        let snippet = snippet.function("step", [], || async { Ok(&step) });
        assert_eq!(repr(level.sandbox().run(snippet)), "(1, 2, 2)");
    }
}

#[test]
fn a_value_is_moved_from_a_call_to_the_outcome() {
    let address = Mutex::new(0);
    let done = |mut values: Vec<Value>| {
        *address.lock().unwrap() = values[0].as_str().unwrap().as_ptr().addr();
        Ok(Finish(values.remove(0)))
    };
    let snippet = Snippet::new("done('a' * 999)").dynamic_function("done", ["text"], done);
    let value = Sandbox::new().unwrap().run(snippet).unwrap().into_value();
    assert_eq!(
        value.as_str().unwrap().as_ptr().addr(),
        *address.lock().unwrap()
    );
}

#[test]
fn names_that_python_cannot_call_are_refused() {
    let refusal = |name, parameters| {
        let builder = Sandbox::builder().function(name, parameters, |_: u8, _: u8| Ok(()));
        builder.build().unwrap_err().to_string()
    };
    assert_contains(
        &refusal("get-user", ["a", "b"]),
        "\"get-user\" cannot name a host function",
    );
    assert_contains(
        &refusal("f", ["a", "b c"]),
        "\"b c\" cannot name a parameter",
    );
    assert_contains(&refusal("f", ["a", "a"]), "already has one");
    assert_contains(&refusal("f", ["*a", "*b"]), "already has one");
    let dynamic =
        Sandbox::builder().dynamic_function("f", ["a=1"], |_: Vec<Value>| Ok(Value::None));
    assert_contains(
        &dynamic.build().unwrap_err().to_string(),
        "\"a=1\" cannot name a parameter",
    );
}
