//! Runs that try to leave something behind, or to take more than their share.

use snipbox::{Isolation, Limit, Sandbox, Status};

use super::mix::builder;
use crate::Result;

/// Each prints nothing. `None` is a run that ends well.
const RUNS: &[(&str, Option<Limit>)] = &[
    ("held = [bytes(3 << 20)]\nheld.append(held.append)", None),
    ("table = {0: bytes(3 << 20)}\ntable[1] = iter(table)", None),
    (
        "class Slotted:\n    __slots__ = 'a',\n    kept = bytes(1 << 20)",
        None,
    ),
    (
        "for _ in range(40):\n    held = [bytes(1 << 20)]\n    held.append(held.append)",
        None,
    ),
    (
        "import difflib\nassert difflib.Match.size.__doc__ != 'left'\ndifflib.Match.size.__doc__ = 'left'",
        None,
    ),
    (
        "import json\nassert not hasattr(json.JSONEncoder, 'left')\njson.JSONEncoder.left = bytes(1 << 20)",
        None,
    ),
    (
        "chain = [1]\nfor _ in range(5000):\n    chain = (x for x in chain)",
        None,
    ),
    (
        "class Bad(dict):\n    __iter__ = keys = lambda self: 1 / 0\nkept = []\nwhile True:\n    \
         kept.append(bytes(1 << 20))\n    try: ignore(kept[0], Bad(a=1))\n    except ZeroDivisionError: pass",
        Some(Limit::MaxMemory),
    ),
    (
        "Named = type('x' * 100_000, (), {'__repr__': lambda self: ''})\n[Named() for _ in range(400)]",
        Some(Limit::MaxMemory),
    ),
    (
        "import sys\nwhile True:\n    sys.stdout.write('a')\n    sys.stderr.write('b')",
        Some(Limit::MaxOutput),
    ),
];

pub struct Hostile(Sandbox);

impl Hostile {
    pub fn new(isolation: Isolation) -> Result<Self> {
        let builder = builder(isolation, "stdlib")?
            .max_memory(16 << 20)
            .max_output(10_000)
            .function("ignore", ["*values"], |_: snipbox::Value| Ok(()));
        Ok(Self(builder.build()?))
    }

    pub fn run(&self, number: u64) -> Result<()> {
        let (code, limit) = RUNS[number as usize % RUNS.len()];
        let outcome = self.0.run(code)?;
        match outcome.limit() == limit && (limit.is_some() || outcome.status() == Status::Ok) {
            true => Ok(()),
            false => Err(format!("{code}\nended with {}", outcome.summary()).into()),
        }
    }
}
