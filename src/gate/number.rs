//! Numbers that mean the same to the approver, the rules and the target.
//!
//! JSON numbers reach us as written. Rules and most targets read them as 64-bit values, so one
//! that would be rounded there is refused: `20.000000000000000001` must not pass for `20`.

use serde_json::Number;

/// A number as people type it, which JSON's own spelling is too strict for: `.5`, `5.`, `+5` and `05`.
/// The error completes a sentence that starts with the value's name.
pub fn read(typed: &str) -> Result<Number, &'static str> {
    let respelt = || {
        let typed = typed.trim();
        let unsigned = typed.strip_prefix(['+', '-']).unwrap_or(typed);
        let (integer, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
        let sign = if typed.starts_with('-') { "-" } else { "" };
        let integer =
            if integer.is_empty() && !fraction.is_empty() { 0 } else { integer.parse::<u128>().ok()? };
        let point = if fraction.is_empty() { "" } else { "." };
        format!("{sign}{integer}{point}{fraction}").parse().ok().filter(|_| !unsigned.starts_with('+'))
    };
    typed.trim().parse().ok().or_else(respelt).ok_or("must be a number, such as 12 or 12.5")
}

/// The number without an exponent, or `None` if 64 bits cannot carry it exactly.
pub fn exact(number: &Number) -> Option<Number> {
    let written = number.as_str();
    if !written.contains(['.', 'e', 'E']) {
        return number.as_i64().map(Number::from);
    }
    let float = number.as_f64()?;
    if digits(written) != digits(&format!("{float:e}")) {
        return None;
    }
    if written.contains(['e', 'E']) { exact(&float.to_string().parse().ok()?) } else { Some(number.clone()) }
}

/// The number as an integer, if it has no fraction: `3.0` is `3`.
pub fn whole(number: &Number) -> Option<Number> {
    let written = number.as_str();
    let (integer, fraction) = written.split_once('.').unwrap_or((written, ""));
    fraction.bytes().all(|digit| digit == b'0').then(|| integer.parse::<i64>().ok())?.map(Number::from)
}

/// The significant digits. Rounding always changes them, so equal digits mean an equal value.
fn digits(written: &str) -> String {
    let mantissa = written.split(['e', 'E']).next().unwrap_or_default();
    mantissa.replace(['-', '.'], "").trim_matches('0').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn carried(written: &str) -> Option<String> {
        exact(&written.parse().unwrap()).map(|number| number.to_string())
    }

    #[test]
    fn exact_numbers_keep_their_spelling_but_lose_an_exponent() {
        for written in ["120", "12.50", "0.1", "-0.30", "9007199254740993"] {
            assert_eq!(carried(written).as_deref(), Some(written));
        }
        assert_eq!(carried("1.5e3").as_deref(), Some("1500"));
    }

    #[test]
    fn numbers_are_read_as_people_type_them() {
        for (typed, number) in [
            (".5", "0.5"),
            ("-.50", "-0.50"),
            ("5.", "5"),
            ("+5", "5"),
            (" 007 ", "7"),
            ("00.5", "0.5"),
            ("12.50", "12.50"),
        ] {
            assert_eq!(read(typed).map(|read| read.to_string()), Ok(number.to_owned()), "{typed}");
        }
        // A comma is a decimal point in some countries, and groups thousands in others.
        for typed in ["", ".", "-", "+-5", "-+5", "1,5", "1.2.3", "5 5", ". 5", "NaN"] {
            assert!(read(typed).is_err(), "{typed}");
        }
    }

    #[test]
    fn numbers_that_would_be_rounded_are_refused() {
        for written in
            ["20.000000000000000001", "9223372036854775808", "1e400", "1e-400", "9007199254740993.0"]
        {
            assert_eq!(carried(written), None, "{written}");
        }
    }
}
