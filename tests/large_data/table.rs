//! Reads `calls.txt`, which describes its own format.

#[derive(Default)]
pub struct Section {
    pub name: String,
    pub setup: String,
    pub covers: Vec<String>,
    pub givens: Vec<String>,
    pub calls: Vec<String>,
}

pub fn sections() -> Vec<Section> {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/large_data/calls.txt");
    let mut sections = Vec::new();
    for line in std::fs::read_to_string(path).unwrap().lines() {
        if let Some(name) = line.strip_prefix("== ") {
            sections.push(Section {
                name: name.to_owned(),
                ..Section::default()
            });
        } else if let Some(section) = sections.last_mut() {
            match line.split_once(": ") {
                Some(("setup", code)) => section.setup += &format!("{code}\n"),
                Some(("covers", object)) => section.covers.push(object.to_owned()),
                Some(("given", code)) => section.givens.push(code.to_owned()),
                _ if line.is_empty() || line.starts_with('#') => {}
                _ => section.calls.extend(line.split(" | ").map(str::to_owned)),
            }
        }
    }
    sections
}

impl Section {
    /// Each call on each of the data, as code that leaves its result in `result`.
    pub fn cases(&self) -> impl Iterator<Item = String> {
        let calls = |given| self.calls.iter().map(move |call| (given, call));
        let cases = self.givens.iter().flat_map(calls);
        cases.map(|(given, call)| format!("{given}; result = {call}"))
    }
}
