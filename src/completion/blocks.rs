//! Finds the stretches of a reply that may be code, in one pass.
//!
//! A Markdown parser would not do: models put fences beside tags and prose, and leave them out.

/// Tags around reasoning, whose code is a draft.
const REASONING: [(&str, &str); 7] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("<scratchpad>", "</scratchpad>"),
    ("[think]", "[/think]"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
];

/// Tags that stand where a fence might, and the tokens that end a model's turn.
const DIVIDERS: [&str; 18] = [
    "<answer>",
    "</answer>",
    "<code>",
    "</code>",
    "<python>",
    "</python>",
    "<solution>",
    "</solution>",
    "[python]",
    "[/python]",
    "\\begin{code}",
    "\\end{code}",
    "<|begin_of_solution|>",
    "<|end_of_solution|>",
    "<|endoftext|>",
    "<|eot_id|>",
    "<|im_end|>",
    "</s>",
];

/// How much of a line tells what it is. Reading on would take quadratic time.
const LOOKAHEAD: usize = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Label {
    Python,
    /// A fence that names no language.
    Bare,
    /// Code that no fence opened, perhaps with prose around it.
    Unfenced,
    OtherLanguage,
}

pub struct Block<'a> {
    pub text: &'a str,
    pub label: Label,
    pub is_draft: bool,
}

enum Tag {
    ReasoningStarts,
    ReasoningEnds,
    Divider,
}

pub fn blocks(reply: &str) -> Vec<Block<'_>> {
    let mut scanner = Scanner {
        reply,
        blocks: Vec::new(),
        unfenced_from: 0,
        drafts_from: 0,
    };
    let (mut at, mut is_reasoning) = (0, false);
    while at < reply.len() {
        if let Some((tag, length)) = tag_at(reply, at) {
            scanner.end_unfenced(at);
            match tag {
                Tag::ReasoningStarts if !is_reasoning => {
                    (scanner.drafts_from, is_reasoning) = (scanner.blocks.len(), true);
                }
                // A chat template often writes the opening tag into the prompt.
                Tag::ReasoningEnds => {
                    scanner.mark_drafts();
                    is_reasoning = false;
                }
                _ => {}
            }
            at += length;
            scanner.unfenced_from = at;
        } else if let Some(length) = fence_at(reply, at) {
            at = scanner.read_fence(at, length);
            scanner.unfenced_from = at;
        } else {
            at += 1;
        }
    }
    scanner.end_unfenced(reply.len());
    if is_reasoning {
        scanner.mark_drafts();
    }
    scanner.blocks
}

struct Scanner<'a> {
    reply: &'a str,
    blocks: Vec<Block<'a>>,
    /// Where the last fence or tag ended.
    unfenced_from: usize,
    /// The first block that the end of reasoning would make a draft.
    drafts_from: usize,
}

impl<'a> Scanner<'a> {
    fn push(&mut self, text: &'a str, label: Label) {
        if label != Label::OtherLanguage && !text.trim().is_empty() {
            self.blocks.push(Block {
                text,
                label,
                is_draft: false,
            });
        }
    }

    fn mark_drafts(&mut self) {
        for block in &mut self.blocks[self.drafts_from..] {
            block.is_draft = true;
        }
        self.drafts_from = self.blocks.len();
    }

    /// Returns whether there was code since the last fence or tag.
    fn end_unfenced(&mut self, end: usize) -> bool {
        let text = &self.reply[self.unfenced_from..end];
        let has_code = text.lines().any(|line| starts_like_code(line.trim_start()));
        if has_code {
            self.push(text, Label::Unfenced);
        }
        has_code
    }

    /// Reads the block that the fence at `at` opens or closes. Returns where it ends.
    fn read_fence(&mut self, at: usize, length: usize) -> usize {
        let (reply, after) = (self.reply, at + length);
        let (label, start) = opening(reply, after);
        if self.end_unfenced(at) && label != Label::Python && language(reply, after).0.is_empty() {
            return after;
        }
        let end = end_of_code(reply, start, reply.as_bytes()[at]);
        self.push(&reply[start..end], label);
        match fence_at(reply, end) {
            Some(length) if !is_python(language(reply, end + length).0) => end + length,
            // A tag, or the next block's fence: this block was left open.
            _ => end,
        }
    }
}

fn rest_of_line(text: &str, from: usize) -> &str {
    let near = &text[from..text.floor_char_boundary(from + LOOKAHEAD)];
    near.split('\n').next().unwrap_or_default()
}

/// The first word after a fence, as in "python" and "{.python}", and what follows it.
fn language(reply: &str, after_fence: usize) -> (&str, &str) {
    let info = rest_of_line(reply, after_fence).trim_start_matches([' ', '\t', '{', '.']);
    let end = info.find(|it: char| !it.is_ascii_alphanumeric());
    info.split_at(end.unwrap_or(info.len()))
}

fn is_python(language: &str) -> bool {
    let language = language.trim_end_matches(|it: char| it.is_ascii_digit());
    ["py", "python", "ipython"]
        .iter()
        .any(|it| it.eq_ignore_ascii_case(language))
}

/// What a fence opens, and where the code starts, which may be on the fence's own line.
fn opening(reply: &str, after_fence: usize) -> (Label, usize) {
    let line = rest_of_line(reply, after_fence);
    let (language, rest) = language(reply, after_fence);
    let (label, rest) = match language {
        _ if is_python(language) => (Label::Python, rest.trim_start()),
        _ if starts_like_code(line.trim_start()) => (Label::Bare, line.trim_start()),
        "" => (Label::Bare, rest),
        _ => (Label::OtherLanguage, rest),
    };
    let is_read = starts_like_code(rest) || rest.contains(['`', '<']);
    let skipped = line.len() - if is_read { rest.len() } else { 0 };
    (label, after_fence + skipped)
}

/// The first fence or closing tag that is in no string or comment. `mark` opened the block.
fn end_of_code(reply: &str, mut at: usize, mark: u8) -> usize {
    let (bytes, mut is_comment) = (reply.as_bytes(), false);
    while let Some(&byte) = bytes.get(at) {
        if let Some(length) = fence_at(reply, at) {
            let rest = rest_of_line(reply, at + length).trim();
            let ends_line = rest.is_empty() || rest.starts_with('<');
            let is_own = byte == mark && (ends_line || bytes[at - 1] == b'\n');
            if is_own || byte == b'`' && !is_comment {
                return at;
            }
            at += length;
            continue;
        }
        // `[python]` could be a subscript, but no Python has `</`, `[/` or `<|`.
        let is_closing = matches!(bytes.get(at + 1), Some(b'/' | b'|'));
        if is_closing && !is_comment && tag_at(reply, at).is_some() {
            return at;
        }
        is_comment = byte == b'#' || is_comment && byte != b'\n';
        at += match byte {
            b'"' | b'\'' if !is_comment => string_length(&bytes[at..]).unwrap_or(1),
            b'\\' if !is_comment => 2,
            _ => 1,
        };
    }
    reply.len()
}

/// The length of the literal that starts `text`, if it ends.
fn string_length(text: &[u8]) -> Option<usize> {
    let quotes = &text[..if text.starts_with(&[text[0]; 3]) {
        3
    } else {
        1
    }];
    let mut at = quotes.len();
    loop {
        at += match *text.get(at)? {
            b'\\' => 2,
            b'\n' if quotes.len() == 1 => return None,
            _ if text[at..].starts_with(quotes) => return Some(at + quotes.len()),
            _ => 1,
        };
    }
}

fn fence_at(reply: &str, at: usize) -> Option<usize> {
    let text = &reply.as_bytes()[at..];
    let mark = text.first().filter(|it| matches!(it, b'`' | b'~'))?;
    Some(text.iter().take_while(|it| *it == mark).count()).filter(|length| *length >= 3)
}

fn tag_at(reply: &str, at: usize) -> Option<(Tag, usize)> {
    let (before, text) = reply.as_bytes().split_at(at);
    if !matches!(text[0], b'<' | b'[' | b'\\') {
        return None;
    }
    let reasoning = REASONING
        .iter()
        .flat_map(|&(start, end)| [(Tag::ReasoningStarts, start), (Tag::ReasoningEnds, end)]);
    let mut tags = reasoning.chain(DIVIDERS.map(|name| (Tag::Divider, name)));
    let (tag, name) = tags.find(|(_, name)| {
        (text.get(..name.len())).is_some_and(|it| it.eq_ignore_ascii_case(name.as_bytes()))
    })?;
    let is_quoted = before.last() == text.get(name.len())
        && matches!(before.last(), Some(b'"' | b'\'' | b'`'))
        && !before.ends_with(b"```");
    (!is_quoted).then_some((tag, name.len()))
}

/// Whether a line starts as statements do and sentences do not.
pub fn starts_like_code(line: &str) -> bool {
    let is_name = |it: char| it.is_alphanumeric() || it == '_' || it == '.';
    let (word, rest) = line.split_at(line.find(|it| !is_name(it)).unwrap_or(line.len()));
    let after_name = rest.trim_start().trim_start_matches(is_name).trim_end();
    let is_listed = |it: char| is_name(it) || it == ',' || it == ' ';
    match word {
        "" => rest.starts_with('@'),
        "def" | "class" => after_name.starts_with(['(', ':', '[']),
        "async" => rest.starts_with(" def "),
        "import" => {
            after_name.is_empty()
                || after_name.starts_with([',', ';'])
                || after_name.starts_with(" as ")
        }
        "from" => after_name.starts_with(" import "),
        "for" | "while" | "if" | "with" | "try" => rest.trim_end().ends_with(':'),
        "return" => true,
        _ => rest.starts_with('(') || rest.trim_start_matches(is_listed).starts_with("= "),
    }
}
