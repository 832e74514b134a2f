//! Lines of text, whose lists share a budget of bytes.

pub(super) enum Line {
    Text(String),
    List(String, Vec<String>),
}

impl Line {
    /// `None` for no items.
    pub fn list(label: &str, items: impl IntoIterator<Item: ToString>) -> Option<Self> {
        let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
        (!items.is_empty()).then(|| Self::List(label.to_owned(), items))
    }

    pub fn list_or_none(label: &str, items: impl IntoIterator<Item: ToString>) -> Self {
        Self::list(label, items).unwrap_or_else(|| Self::Text(format!("{label} none.")))
    }

    /// A list loses its last items until it fits in `max_bytes`.
    fn render(&self, max_bytes: usize) -> String {
        let (label, items) = match self {
            Self::Text(text) => return text.clone(),
            Self::List(label, items) => (label, items),
        };
        let whole = format!("{label} {}.", items.join(", "));
        if whole.len() <= max_bytes {
            return whole;
        }
        let ending = |left_out: usize| format!(" and {left_out} more.");
        let max_bytes = max_bytes.saturating_sub(ending(items.len()).len());
        let mut text = label.clone();
        let mut left_out = items.len();
        for item in items {
            if text.len() + item.len() + " ,".len() > max_bytes {
                break;
            }
            text += &format!(" {item},");
            left_out -= 1;
        }
        text + &ending(left_out)
    }
}

/// Each list gets an equal share of `max_bytes`, and the shorter ones pass on what they do not need.
pub(super) fn fit(lines: &[Line], mut max_bytes: usize) -> String {
    let mut texts: Vec<_> = lines.iter().map(|line| line.render(usize::MAX)).collect();
    let mut order = Vec::from_iter(0..lines.len());
    order.sort_by_key(|&index| (matches!(lines[index], Line::List(..)), texts[index].len()));
    for (done, index) in order.into_iter().enumerate() {
        let share = max_bytes / (lines.len() - done);
        texts[index] = lines[index].render(share.saturating_sub("\n".len()));
        max_bytes = max_bytes.saturating_sub(texts[index].len() + "\n".len());
    }
    texts.join("\n")
}
