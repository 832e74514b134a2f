//! The names that LeetCode gives a solution without an import, and that APPS's solutions expect.

use std::collections::BTreeSet;

use super::texts;
use crate::value::Value;

/// Each module, which is given too, and its members. None hides a builtin.
const IMPLIED: &[(&str, &str)] = &[
    (
        "bisect",
        "bisect_left bisect_right insort insort_left insort_right",
    ),
    (
        "collections",
        "ChainMap Counter OrderedDict defaultdict deque namedtuple",
    ),
    ("copy", "deepcopy"),
    ("functools", "cache cmp_to_key lru_cache partial reduce"),
    (
        "heapq",
        "heapify heappop heappush heappushpop heapreplace nlargest nsmallest",
    ),
    (
        "itertools",
        "accumulate chain combinations combinations_with_replacement count cycle groupby islice \
         pairwise permutations product repeat starmap takewhile zip_longest",
    ),
    (
        "math",
        "ceil comb exp factorial floor gcd hypot inf isqrt lcm log log10 log2 perm pi prod sqrt",
    ),
    ("operator", "add and_ itemgetter mul or_ sub xor"),
    ("random", "choice randint randrange shuffle"),
    ("re", ""),
    (
        "string",
        "ascii_letters ascii_lowercase ascii_uppercase digits",
    ),
    ("sys", "maxsize"),
    (
        "typing",
        "Any Callable DefaultDict Deque Dict FrozenSet Generator Iterable Iterator List Mapping \
         Optional Sequence Set Tuple Union",
    ),
];

/// A module and a name for each of these that is a word of `program`.
pub fn used_by(program: &str) -> Value {
    let is_gap = |character: char| !(character.is_alphanumeric() || character == '_');
    let words: BTreeSet<_> = program.split(is_gap).collect();
    let pairs = IMPLIED.iter().flat_map(|(module, members)| {
        let names = members.split_ascii_whitespace().chain([*module]);
        names.map(move |name| [*module, name])
    });
    let used = pairs.filter(|[_, name]| words.contains(name));
    Value::List(used.map(texts).collect())
}
