//! Tells whether the lines typed so far are a whole statement.

const BLOCK_KEYWORDS: [&str; 12] = [
    "async", "class", "def", "elif", "else", "except", "finally", "for", "if", "try", "while",
    "with",
];

/// Whether a bracket, a string or a block is still open. An empty line closes a block.
///
/// Other mistakes are the interpreter's to report.
pub fn needs_more(typed: &str) -> bool {
    let Some(code) = without_strings_and_nesting(typed) else {
        return true;
    };
    if code
        .rsplit('\n')
        .next()
        .is_some_and(|last| last.trim().is_empty())
    {
        return false;
    }
    let mut statements = code
        .lines()
        .filter(|line| line.starts_with(|c: char| !c.is_whitespace()));
    statements.next_back().is_some_and(|line| {
        let first_word = line
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .next();
        first_word.is_some_and(|word| BLOCK_KEYWORDS.contains(&word))
            || line.starts_with('@')
            || line.trim_end().ends_with(':')
    })
}

/// One line for each logical line, with comments, strings and the insides of brackets left out.
/// `None` if the text ends inside one.
fn without_strings_and_nesting(mut rest: &str) -> Option<String> {
    let mut code = String::new();
    let mut depth = 0_usize;
    while let Some(c) = rest.chars().next() {
        let mut length = c.len_utf8();
        match c {
            '#' => length = rest.find('\n').unwrap_or(rest.len()),
            '\'' | '"' => length = string_length(rest)?,
            '\\' => length += rest[1..].chars().next()?.len_utf8(),
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        match c {
            _ if depth > 0 => {}
            // A comment inside a block does not count as the empty line that ends it.
            '#' if code
                .rsplit('\n')
                .next()
                .is_some_and(|line| line.trim().is_empty()) =>
            {
                code.push_str(" #");
            }
            '#' => {}
            _ => code.push(c),
        }
        rest = &rest[length..];
    }
    (depth == 0).then_some(code)
}

/// The length of the string that starts `text`, or `None` if it goes on.
fn string_length(text: &str) -> Option<usize> {
    let is_triple = text.starts_with("'''") || text.starts_with("\"\"\"");
    let (quote, inside) = text.split_at(if is_triple { 3 } else { 1 });
    let mut characters = inside.char_indices();
    while let Some((index, c)) = characters.next() {
        if inside[index..].starts_with(quote) {
            return Some(index + 2 * quote.len());
        }
        match c {
            '\\' => drop(characters.next()?),
            '\n' if !is_triple => return Some(index + 1),
            _ => {}
        }
    }
    (!is_triple).then_some(text.len())
}
