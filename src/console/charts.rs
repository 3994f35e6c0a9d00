//! One kind's figures, each with a small bar chart in inline SVG.

use std::time::Duration;

use jiff::Timestamp;
use maud::{Markup, html};

use super::parts;
use crate::gate::duration;
use crate::service::{DECISION_BANDS, KindHistory, Tally};

/// Fewer decisions than this are too few to call a habit.
const ENOUGH_TO_JUDGE: usize = 10;
const HASTY: Duration = Duration::from_secs(10);

struct Bar {
    /// `None` where there was nothing to measure.
    percent: Option<usize>,
    label: String,
}

pub fn record(kind: &str, record: &KindHistory, since: Timestamp) -> Markup {
    let total = &record.total;
    html! {
        section.card.stack.record {
            div.spread {
                h3 { a href=(parts::address_with("history", [("kind", kind)])) { (kind) } }
                p.meta {
                    (parts::count(total.opened, "gate"))
                    @if total.automatic > 0 { ", " (total.automatic) " decided by rules or agents" }
                }
            }
            @if total.expiry_rate().1 == 0 {
                p.meta { "None has been decided by people, or has expired." }
            } @else {
                div.figures {
                    (time_to_decision(record))
                    @if total.approval_rate().1 > 0 { (rate("Approval rate", "good", record, since, Tally::approval_rate)) }
                    (rate("Expiry rate", "warn", record, since, Tally::expiry_rate))
                }
            }
            @if let Some(share) = percent(total.unchanged_rate()) {
                p {
                    "People approved " strong { (share) "% unchanged" } " (" (total.unchanged) " of " (total.unchanged_rate().1) ")"
                    @if let Some(median) = record.median_if_unchanged { ", in a median of " strong { (parts::roughly(median)) } }
                    ". "
                    a href=(parts::address_with("try", [("kind", kind), ("days", &record.days.len().to_string())])) {
                        "Try a rule on these gates"
                    }
                }
            }
            @if looks_rubber_stamped(record) {
                p.banner.warn {
                    "People approve nearly all of these, and half within " (parts::roughly(HASTY))
                    ". If nobody reads them, ask for fewer, or let a rule release the safe ones."
                }
            }
        }
    }
}

fn looks_rubber_stamped(record: &KindHistory) -> bool {
    let (approved, decided) = record.total.unchanged_rate();
    decided >= ENOUGH_TO_JUDGE
        && approved * 100 >= decided * 95
        && record.median.is_some_and(|median| median < HASTY)
}

fn time_to_decision(record: &KindHistory) -> Markup {
    let ends = DECISION_BANDS.map(|seconds| parts::roughly(Duration::from_secs(seconds.into())));
    let bands: Vec<_> = ends.iter().map(|end| format!("<{end}")).chain(["more".to_owned()]).collect();
    let fullest = record.bands.into_iter().max().unwrap_or_default();
    let bar = |(band, decisions): (&String, usize)| Bar {
        percent: percent((decisions, fullest)).filter(|_| decisions > 0),
        label: format!("{band}: {}", parts::count(decisions, "decision")),
    };
    let bars: Vec<_> = bands.iter().zip(record.bands).map(bar).collect();
    html! {
        figure.busy {
            (caption("Time to decision", record.median.map(parts::roughly), "median"))
            (chart(&bars))
            div.axis.bands aria-hidden="true" { @for band in &bands { span { (band) } } }
        }
    }
}

/// Picks a part and its whole from a tally.
type Rate = fn(&Tally) -> (usize, usize);

fn rate(name: &str, tone: &str, record: &KindHistory, since: Timestamp, of: Rate) -> Markup {
    let date = |day: u32| duration::after(since, Duration::from_hours(24) * day).strftime("%-d %b");
    let in_words = |(part, whole)| format!("{part} of {whole}");
    let bar = |(day, tally)| Bar {
        percent: percent(of(tally)),
        label: format!("{}: {}", date(day), in_words(of(tally))),
    };
    let bars: Vec<_> = (0..).zip(&record.days).map(bar).collect();
    let total = of(&record.total);
    html! {
        figure.(tone) {
            (caption(name, percent(total).map(|percent| format!("{percent}%")), &in_words(total)))
            (chart(&bars))
            div.axis aria-hidden="true" { span { (date(0)) } span { "today" } }
        }
    }
}

fn caption(name: &str, figure: Option<String>, remark: &str) -> Markup {
    html! {
        figcaption {
            span.name { (name) } " "
            @if let Some(figure) = figure {
                strong { (figure) } " " span.meta { (remark) }
            } @else {
                strong { "–" } " " span.meta { "nothing to measure" }
            }
        }
    }
}

/// Each bar stands in a pale column, so that a rate of nothing is told from a day without gates.
fn chart(bars: &[Bar]) -> Markup {
    let measured = || {
        bars.iter().enumerate().filter_map(|(place, bar)| Some((place * 10 + 1, bar.percent?, &bar.label)))
    };
    let description = measured().map(|(.., label)| label.as_str()).collect::<Vec<_>>().join("; ");
    html! {
        svg role="img" aria-label=(description) viewBox={ "0 0 " (bars.len() * 10) " 100" } preserveAspectRatio="none" {
            @for (x, height, label) in measured() {
                g {
                    title { (label) }
                    rect.column x=(x) width="8" height="100" {}
                    rect x=(x) y=(100 - height) width="8" height=(height) {}
                }
            }
        }
    }
}

/// Rounded, but never to 0 or 100 unless it is exactly that.
fn percent((part, whole): (usize, usize)) -> Option<usize> {
    let rounded = (part * 100 + whole / 2).checked_div(whole)?;
    Some(if part == 0 || part == whole { rounded } else { rounded.clamp(1, 99) })
}
