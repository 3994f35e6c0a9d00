//! The words by which a gate is found. They are split here, and not by the databases, so that both find the same.

use std::borrow::Cow;
use std::collections::HashSet;

use icu_properties::CodePointMapData;
use icu_properties::props::LineBreak;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use super::{Actor, Gate};

/// Bounds what one large input costs the index.
const MOST_WORDS: usize = 10_000;
const MOST_WORD_BYTES: usize = 128;

/// Each word of the text, without letter case or accents. Two words that have no space between them also count
/// as a pair, so that `ord_42` does not find order 7 for an amount of 42. Each character is a word in the scripts
/// that have no spaces.
fn words_in(text: &str) -> impl Iterator<Item = String> {
    let folded = text.nfkd().filter(|c| !is_combining_mark(*c)).flat_map(char::to_uppercase);
    let mut characters = folded.flat_map(char::to_lowercase).peekable();
    let mut previous = String::new();
    let words = std::iter::from_fn(move || {
        while let Some(between) = characters.next_if(|c| !c.is_alphanumeric()) {
            if between.is_whitespace() {
                previous.clear();
            }
        }
        let first = characters.next()?;
        let mut word = String::from(first);
        while let Some(next) =
            characters.next_if(|c| c.is_alphanumeric() && !stands_alone(first) && !stands_alone(*c))
        {
            word.extend((word.len() < MOST_WORD_BYTES).then_some(next));
        }
        let pair = (!previous.is_empty()).then(|| format!("{previous} {word}"));
        previous.clone_from(&word);
        Some([Some(word), pair])
    });
    words.flatten().flatten()
}

fn stands_alone(character: char) -> bool {
    !character.is_ascii()
        && matches!(
            CodePointMapData::<LineBreak>::new().get(character),
            LineBreak::Ideographic | LineBreak::ComplexContext | LineBreak::ConditionalJapaneseStarter
        )
}

/// The first `most` different words of the texts.
pub fn of<'a>(texts: impl IntoIterator<Item = Cow<'a, str>>, most: usize) -> HashSet<String> {
    let mut words = HashSet::new();
    for text in texts {
        for word in words_in(&text) {
            if words.len() == most {
                return words;
            }
            words.insert(word);
        }
    }
    words
}

impl Gate {
    /// `now_private` names inputs that have been made private since it opened.
    pub fn words(&self, now_private: &[&String]) -> HashSet<String> {
        let texts =
            [self.revision.summary.as_ref(), Some(&self.title), self.subject.as_ref(), self.context.as_ref()];
        let labels = self.questions.iter().map(|question| &question.label);
        let rules = self
            .reasons
            .iter()
            .map(|reason| &reason.rule)
            .chain(self.state.window().map(|window| &window.rule));
        let deciders = self.state.decision().into_iter().flat_map(|decision| &decision.by);
        let names = self.involved().chain(deciders).flat_map(|Actor { id, name, .. }| [id, name]);
        let plain = texts.into_iter().flatten().chain([&self.kind]).chain(rules).chain(names).chain(labels);

        let is_private =
            |name: &str| self.private_inputs.iter().chain(now_private.iter().copied()).any(|it| it == name);
        let fields =
            self.revision.input.fields().chain(self.replaced_input.iter().flat_map(|input| input.fields()));
        let inputs =
            fields.filter(|(name, _)| !is_private(name)).map(|(_, value)| Cow::Owned(value.scalars()));
        of(plain.map(|text| Cow::Borrowed(text.as_str())).chain(inputs), MOST_WORDS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(query: &str, text: &str) -> bool {
        of([query.into()], 99).is_subset(&of([text.into()], 99))
    }

    #[test]
    fn words_are_found_in_any_order_case_and_accent() {
        for (query, text) in [
            ("twice CHARGED", "Charged the customer twice."),
            ("ord_42", "POST /orders/ORD_42/refunds"),
            ("ord-42", "order:ord_42"),
            ("42", "ord_42"),
            ("zurich strasse", "Zürich, Straße 1"),
            ("ΟΔΟΣ", "οδός"),
            ("返金", "注文の返金です"),
            ("ana@example.com", "<ana@example.com>"),
        ] {
            assert!(finds(query, text), "{query}");
        }
    }

    #[test]
    fn what_only_shares_parts_is_not() {
        for (query, text) in [
            ("ord_42", "ord_7 for 42"),
            ("ord_4", "ord_42"),
            ("返金", "金を返す"),
            ("12.5", "5.12"),
            ("125", "12.5"),
        ] {
            assert!(!finds(query, text), "{query}");
        }
    }
}
