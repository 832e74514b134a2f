//! Runs that build on each other.

use snipbox::{Limit, Snippet, Status};

use super::{raised, repr};
use crate::support::assert_contains;

at_every_level! {
    fn a_session_keeps_its_state_through_exceptions(level) {
        let mut session = level.builder().max_source(100).build().unwrap().session();
        let first = Snippet::new("import math\ndef root(x):\n    return math.sqrt(x) + n");
        assert_eq!(repr(session.run(first.input("n", 1))), "None");
        for failing in ["n = 2\n1 / 0", "open", "def (", "import sys\nsys.exit(3)", &"#".repeat(101)] {
            let outcome = session.run(failing).unwrap();
            assert_ne!(outcome.status(), Status::Ok);
            assert!(!outcome.state_lost(), "{outcome:?}");
        }
        assert_eq!(repr(session.run("root(9)")), "5.0");

        let outcome = session.run("\nroot(-1)").unwrap();
        let error = outcome.error().unwrap();
        assert_eq!(error.line(), Some(2));
        assert_contains(error.traceback(), "File \"<snippet-1>\", line 3, in root");
    }

    fn a_variable_hides_a_sandbox_s_function_until_it_is_deleted(level) {
        let mut session = level.builder().function("tool", [], || Ok("host")).build().unwrap().session();
        assert_eq!(repr(session.run("tool = tool()")), "None");
        assert_eq!(repr(session.run("tool")), "'host'");
        assert_contains(&raised(&mut session, "del tool\ntool"), "NameError");
        assert_eq!(repr(session.run("tool()")), "'host'");
    }

    fn a_run_s_own_function_hides_a_variable_for_that_run(level) {
        let mut session = level.sandbox().session();
        let with_own = |code| Snippet::new(code).function("own", [], || Ok("host"));
        assert_eq!(repr(session.run(with_own("own()"))), "'host'");
        assert_contains(&raised(&mut session, "own"), "NameError");
        assert_eq!(repr(session.run("own = 1")), "None");
        for (code, afterwards) in [("own()", "1"), ("own()\n1 / 0", "1"), ("del own", "1"), ("own = own()", "'host'")] {
            // Twice, since the second run must not take the first one's function for a variable.
            for _ in 0..2 {
                let outcome = session.run(with_own(code)).unwrap();
                assert_eq!(outcome.error().is_some(), code.contains('/'), "{outcome:?}");
            }
            assert_eq!(repr(session.run("own")), afterwards, "{code}");
        }
        assert_eq!(repr(session.run(with_own("own()"))), "'host'");
        assert_eq!(repr(session.run(Snippet::new("own").input("own", 2))), "2");
    }

    fn sessions_share_nothing(level) {
        let sandbox = level.sandbox();
        let (mut first, mut second) = (sandbox.session(), sandbox.session());
        let change = "import decimal\nx = 1\ndecimal.getcontext().prec = 3";
        let look = "import decimal\ndecimal.getcontext().prec";
        assert_eq!(repr(first.run(change)), "None");
        assert_eq!(repr(second.run(look)), "28");
        assert_contains(&raised(&mut second, "x"), "NameError");
        assert_eq!(repr(first.run(look)), "3");
        first.reset();
        assert_eq!(repr(first.run(look)), "28");
        assert_contains(&raised(&mut first, "x"), "NameError");
    }

    fn running_out_of_memory_loses_the_state_and_says_so_once(level) {
        let mut session = level.sandbox().session();
        assert_eq!(repr(session.run("x = 1")), "None");
        let stopped = session.run("bytes(1 << 50)").unwrap();
        assert_eq!((stopped.limit(), stopped.state_lost()), (Some(Limit::MaxMemory), true));
        let next = session.run("print('again')\nx").unwrap();
        assert_eq!((next.stdout(), next.state_lost()), ("again\n", false));
        assert_eq!(next.error().unwrap().type_name(), "NameError");
    }

    fn each_run_of_a_session_has_the_whole_of_max_output(level) {
        let mut session = level.builder().max_output(4).build().unwrap().session();
        for _ in 0..3 {
            assert_eq!(repr(session.run("print('abc')")), "None");
        }
    }
}
