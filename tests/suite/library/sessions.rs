//! Runs that build on each other.

use snipbox::{Limit, Snippet, Status};

use super::{Level, raised, repr};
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

    fn a_limit_loses_the_state_and_says_so_once(level) {
        let mut session = level.builder().max_output(10).build().unwrap().session();
        assert_eq!(repr(session.run("x = 1")), "None");
        let stopped = session.run("while True: print(x)").unwrap();
        assert_eq!((stopped.limit(), stopped.state_lost()), (Some(Limit::MaxOutput), true));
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
