//! Reads a number as a person types it, and refuses one that could be saved as another than they meant.

use credence_core::Json;
use unicode_normalization::UnicodeNormalization;

const NOT_A_NUMBER: &str = "must be a number, such as 50000 or 1,250.50, with no letters or currency sign.";
pub const TWO_READINGS: &str = "could be read in two ways. Write thousands with no separator, as in 4125, \
    and decimals after a dot, with a fourth digit if there are three, as in 4.1250.";

/// `4,125` and `4.125` each mean a rate in one country and an amount in another. So either is accepted only if the size
/// of the number that it replaces agrees with the English reading.
pub fn number(typed: &str, replaced: Option<f64>) -> Result<Json, &'static str> {
    let typed: String = typed.nfkc().map(in_ascii).collect();
    let (sign, rest) = typed.strip_prefix('-').map_or(("", &*typed), |rest| ("-", rest));
    let (whole, decimals) = rest.split_once('.').unwrap_or((rest, ""));
    let groups = Vec::from_iter(whole.split([',', '\'', ' ']));
    let (first, digits) = (groups[0], groups.concat());
    let all = [&digits, decimals].concat();
    if all.is_empty() || !all.bytes().all(|byte| byte.is_ascii_digit()) {
        return Err(NOT_A_NUMBER);
    }
    let may_lead_thousands = (1..=3).contains(&first.len()) && !first.starts_with('0');
    if groups.len() > 1 && !(may_lead_thousands && groups[1..].iter().all(|group| group.len() == 3)) {
        return Err(if groups.len() == 2 && whole.contains(',') { TWO_READINGS } else { NOT_A_NUMBER });
    }
    let is_large = replaced.map(|replaced| replaced.abs() >= 100.0);
    let is_doubtful = match (groups.len(), decimals.len()) {
        (1, 3) => may_lead_thousands && is_large != Some(false),
        (2, 0) => whole.contains(',') && !is_large.unwrap_or(first.len() > 1),
        _ => false,
    };
    let plain = format!("{sign}{:0>1}.{decimals}0", digits.trim_start_matches('0'));
    if is_doubtful { Err(TWO_READINGS) } else { Json::parse(&plain).map_err(|_| NOT_A_NUMBER) }
}

/// Maps Unicode's minus sign, and the digits of Arabic and Persian, to ASCII.
fn in_ascii(c: char) -> char {
    match c {
        '−' => '-',
        '\u{660}'..='\u{669}' | '\u{6f0}'..='\u{6f9}' => char::from(b'0' + (u32::from(c) % 16) as u8),
        _ => c,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(typed: &str, replaced: Option<f64>) -> Result<String, &'static str> {
        number(typed, replaced).map(|number| number.as_str().into())
    }

    #[test]
    fn an_amount_is_read_as_people_write_it() {
        for typed in
            ["50000", "50,000", "50 000", "50\u{202f}000", "50000.00", "50'000", "050000", "５００００", "٥٠٠٠٠"]
        {
            assert_eq!(read(typed, Some(52000.75)).as_deref(), Ok("50000"), "{typed}");
        }
        assert_eq!(read("−1,250.50", None).as_deref(), Ok("-1250.5"));
        for typed in ["50k", "1e5", "5,00,0", ".", "£50", "1.2.3", "--1"] {
            assert_eq!(read(typed, Some(52000.0)), Err(NOT_A_NUMBER), "{typed}");
        }
    }

    #[test]
    fn what_has_two_readings_is_refused_unless_the_old_number_settles_it() {
        let (rate, amount) = (Some(4.0), Some(52000.75));
        for (typed, replaced) in
            [("50.000", amount), ("50.000", None), ("4,125", rate), ("4,125", None), ("0,125", amount), ("12,5", rate)]
        {
            assert_eq!(read(typed, replaced), Err(TWO_READINGS), "{typed}");
        }
        for (typed, replaced) in [("4.125", rate), ("4.1250", amount), ("4.1250", None)] {
            assert_eq!(read(typed, replaced).as_deref(), Ok("4.125"));
        }
        assert_eq!(read("4,125", amount).as_deref(), Ok("4125"));
    }
}
