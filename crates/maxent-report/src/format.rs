//! Numbers for people to read, and users' text made inert.

/// What stands for a value that was not measured.
pub const MISSING: &str = "–";

/// Text that stays text in HTML and SVG, as content or inside a quoted attribute.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '&' | '<' | '>' | '"' | '\'' => escaped += &format!("&#{};", character as u32),
            '\t' | '\n' | '\r' => escaped.push(character),
            // XML cannot hold these at all.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => escaped.push(char::REPLACEMENT_CHARACTER),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// `value` to three significant digits, such as `12.5k`.
pub fn number(value: f64) -> String {
    significant(value, 3)
}

/// `value` to at most `digits` significant digits.
pub fn significant(value: f64, digits: usize) -> String {
    if !value.is_finite() {
        return MISSING.into();
    }
    let round = |value: f64| format!("{:.*e}", digits - 1, value).parse().unwrap_or(value);
    let size: f64 = round(value.abs()).min(f64::MAX);
    let text = match size {
        0.0 => return "0".into(),
        ..1e-4 | 1e9.. => format!("{size:e}"),
        1e6.. => format!("{}M", round(size / 1e6)),
        1e3.. => format!("{}k", round(size / 1e3)),
        _ => size.to_string(),
    };
    if value < 0.0 { format!("−{text}") } else { text }
}

/// A share such as 0.925, as `92.5%`.
pub fn percent(share: f64) -> String {
    format!("{}%", number((1000.0 * share).round() / 10.0))
}

/// A time, in the unit that suits it.
pub fn duration(seconds: f64) -> String {
    match seconds {
        _ if !seconds.is_finite() => MISSING.into(),
        ..120.0 => format!("{} s", number(seconds)),
        ..7200.0 => format!("{} min", number(seconds / 60.0)),
        _ => format!("{} h", number(seconds / 3600.0)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_short() {
        let values = [-0.0, 0.1 + 0.2, -187.46, 999.7, 12_540.0, 2.01e6, 3.14259e-7, f64::NAN];
        assert_eq!(
            values.map(number),
            ["0", "0.3", "−187", "1k", "12.5k", "2.01M", "3.14e-7", "–"]
        );
        assert_eq!([0.9, 0.92549, 1e-9].map(percent), ["90%", "92.5%", "0%"]);
        assert_eq!([61.23, 600.0, 9000.0].map(duration), ["61.2 s", "10 min", "2.5 h"]);
    }
}
