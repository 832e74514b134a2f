//! Runs that repeat: a seed, and a start for the clock.

use std::time::{Duration, SystemTime};

use snipbox::{Error, Sandbox, Snippet};

use super::repr;

const DRAW: &str = "
import os, random, secrets, uuid
[random.random(), random.Random().random(), secrets.token_hex(8), str(uuid.uuid4()), os.urandom(8)]";

fn draws(outcome: Result<snipbox::Outcome, Error>) -> Vec<String> {
    repr(outcome).split(", ").map(str::to_owned).collect()
}

#[track_caller]
fn assert_all_differ(one: &[String], other: &[String]) {
    assert!(
        one.iter().zip(other).all(|(a, b)| a != b),
        "{one:?} {other:?}"
    );
}

at_embedded_levels! {
    fn a_seed_fixes_all_randomness_and_a_session_draws_on(level) {
        let (seeded, plain) = (level.script().seed(7).build().unwrap(), level.script().build().unwrap());
        let first = draws(seeded.run(DRAW));
        assert_eq!(draws(seeded.run(DRAW)), first);
        assert_eq!(draws(Level::in_process().script().build().unwrap().run(Snippet::new(DRAW).seed(7))), first);
        assert_all_differ(&draws(seeded.run(Snippet::new(DRAW).seed(8))), &first);
        assert_all_differ(&draws(plain.run(DRAW)), &draws(plain.run(DRAW)));

        let mut session = seeded.session();
        assert_eq!(draws(session.run(DRAW)), first);
        let second = draws(session.run(DRAW));
        assert_all_differ(&second, &first);
        session.reset();
        assert_eq!([(); 2].map(|()| draws(session.run(DRAW))), [first, second]);
    }

    fn the_clock_starts_where_it_is_told_and_repeats(level) {
        let start = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
        let sandbox = level.script().now(start).build().unwrap();
        let code = "
import datetime, time
day = str(datetime.datetime.now(datetime.UTC))[:19]
time.sleep(0.25)
day, round(time.time(), 2), time.time_ns(), time.monotonic()";
        let first = repr(sandbox.run(code));
        assert!(first.starts_with("('2001-09-09 01:46:40', 1000000000.25, "), "{first}");
        assert_eq!(repr(sandbox.run(code)), first);
        let early = Snippet::new("import time\nround(time.time())").now(start - Duration::from_secs(1_000_000_060));
        assert_eq!(repr(sandbox.run(early)), "-60");
        assert_eq!(repr(level.sandbox().run("import time\ntime.time() > 1.7e9")), "True");
    }
}

#[test]
fn a_seed_or_a_start_that_cannot_be_kept_is_refused() {
    let far = SystemTime::UNIX_EPOCH + Duration::from_secs(10_000_000_000);
    let docker = Sandbox::builder().isolation(snipbox::Isolation::Docker);
    for builder in [
        Sandbox::builder().now(far),
        docker.clone().seed(1),
        docker.now(SystemTime::now()),
    ] {
        assert!(matches!(builder.build(), Err(Error::Setting(_))));
    }
}
