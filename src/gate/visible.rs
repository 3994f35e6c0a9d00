//! Characters that hide or reorder text, made visible.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// Line feeds and tabs are layout, and U+FE0F only picks an emoji's colourful form.
static HIDDEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}--[\n\t\x{FE0F}]]")
        .expect("the pattern is a constant")
});

/// Spells out control, zero-width and direction-changing characters, as in `⟨U+202E⟩`.
/// Every surface passes requesters' text through this before a person reads it.
pub fn visible(text: &str) -> Cow<'_, str> {
    HIDDEN.replace_all(text, |found: &Captures| {
        found[0].chars().map(|hidden| format!("⟨U+{:04X}⟩", u32::from(hidden))).collect::<String>()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hidden_characters_are_spelt_out_and_others_kept() {
        assert_eq!(visible("a\u{202e}b\u{200b}\x1b[2J\r"), "a⟨U+202E⟩b⟨U+200B⟩⟨U+001B⟩[2J⟨U+000D⟩");
        assert_eq!(visible("naïve\n\t日本 ❤️"), "naïve\n\t日本 ❤️");
    }
}
