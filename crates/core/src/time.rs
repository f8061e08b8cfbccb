//! Instants as the formats spell them: UTC with six decimals.

const MICROS_A_DAY: i64 = 86_400_000_000;

/// 0001-01-01 up to 10000-01-01, the instants that have a four-digit year.
pub const FOUR_DIGIT_YEARS: std::ops::Range<i64> = -730_119 * MICROS_A_DAY..2_921_940 * MICROS_A_DAY;

/// Formats microseconds since 2000-01-01 UTC, which is PostgreSQL's epoch.
pub fn utc(micros: i64) -> String {
    let (year, month, day) = civil_date(micros.div_euclid(MICROS_A_DAY));
    let in_day = micros.rem_euclid(MICROS_A_DAY);
    let (seconds, fraction) = (in_day / 1_000_000, in_day % 1_000_000);
    let (hour, minute, second) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
    format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{fraction:06}Z")
}

/// What [`utc`] gave, for people to read, such as `2027-01-31 09:00:00`.
pub fn to_the_second(utc: &str) -> String {
    utc.split('.').next().unwrap_or_default().replace('T', " ")
}

/// Reads `YYYYMMDDhhmmss` as seconds since 2000-01-01 UTC. None unless there is such a time.
pub fn from_digits(digits: &str) -> Option<i64> {
    let part = |from: usize, to: usize| digits.get(from..to)?.parse::<i64>().ok();
    let date = (part(0, 4)?, part(4, 6)?, part(6, 8)?);
    let near = (date.0 - 2000) * 146_097 / 400;
    let day = (near - 3..near + 369).find(|day| civil_date(*day) == date)?;
    let seconds = day * 86_400 + part(8, 10)? * 3600 + part(10, 12)? * 60 + part(12, 14)?;
    utc(seconds * 1_000_000).bytes().filter(u8::is_ascii_digit).take(14).eq(digits.bytes()).then_some(seconds)
}

/// Reads a date, with or without a time and an offset, as microseconds since 2000-01-01 UTC. Without an offset it is in UTC.
pub fn from_iso(text: &str) -> Option<i64> {
    let shaped = |text: &str, shape: &str| {
        let fits = |(got, wanted): (u8, u8)| if wanted == b'0' { got.is_ascii_digit() } else { got == wanted };
        (text.len() == shape.len() && text.bytes().zip(shape.bytes()).all(fits)).then(|| text.replace(['-', ':'], ""))
    };
    let (date, rest) = text.split_at_checked(10)?;
    let (clock, zone) = rest.split_at(rest.find(['Z', 'z', '+', '-']).unwrap_or(rest.len()));
    let clock = if clock.is_empty() { "00:00" } else { clock.strip_prefix(['T', 't', ' '])? };
    let (clock, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
    let clock = shaped(clock, "00:00:00").or_else(|| shaped(clock, "00:00"))?;
    let fraction: f64 = format!("0.{}", shaped(fraction, &"0".repeat(fraction.len().max(1)))?).parse().ok()?;
    // Neither the end of a day nor a leap second has digits of its own.
    let (clock, later) = match format!("{clock:0<6}") {
        end if end == "240000" => ("235959".into(), 1),
        leap if leap.ends_with("60") => (format!("{}59", &leap[..4]), 1),
        clock => (clock, 0),
    };
    let local = from_digits(&(shaped(date, "0000-00-00")? + &clock))? + later;
    let ahead = match zone.split_at_checked(1) {
        None | Some(("Z" | "z", "")) => 0,
        Some((sign, offset)) => {
            let offset = ["00", "0000", "00:00"].iter().find_map(|shape| shaped(offset, shape))?;
            from_digits(&format!("20000101{offset:0<6}"))? * format!("{sign}1").parse::<i64>().ok()?
        }
    };
    Some((local - ahead) * 1_000_000 + (fraction * 1e6).round() as i64).filter(|at| FOUR_DIGIT_YEARS.contains(at))
}

/// Counts in 400-year cycles that start on 1 March, so that a leap day ends its year.
fn civil_date(days_since_2000: i64) -> (i64, i64, i64) {
    let since_march = days_since_2000 - 60;
    let (cycle, in_cycle) = (since_march.div_euclid(146_097), since_march.rem_euclid(146_097));
    let year = (in_cycle - in_cycle / 1460 + in_cycle / 36_524 - in_cycle / 146_096) / 365;
    let in_year = in_cycle - (365 * year + year / 4 - year / 100);
    let months_since_march = (5 * in_year + 2) / 153;
    let month = (months_since_march + 2) % 12 + 1;
    (2000 + 400 * cycle + year + i64::from(month <= 2), month, in_year - (153 * months_since_march + 2) / 5 + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn edges_of_the_calendar() {
        assert_eq!(utc(0), "2000-01-01T00:00:00.000000Z");
        assert_eq!(utc(-1), "1999-12-31T23:59:59.999999Z");
        assert_eq!(utc(59 * MICROS_A_DAY), "2000-02-29T00:00:00.000000Z");
        assert_eq!(utc(FOUR_DIGIT_YEARS.start), "0001-01-01T00:00:00.000000Z");
        assert_eq!(utc(FOUR_DIGIT_YEARS.end - 1), "9999-12-31T23:59:59.999999Z");
        assert_ne!(utc(i64::MIN), utc(i64::MAX));
    }

    #[test]
    fn digits_are_read_only_if_they_are_a_time() {
        assert_eq!(from_digits("19991231235959"), Some(-1));
        assert_eq!(from_digits("20000229000001"), Some(59 * 86_400 + 1));
        assert_eq!(from_digits("99991231235959"), Some(FOUR_DIGIT_YEARS.end / 1_000_000 - 1));
        for digits in ["20010229000000", "20010101240000", "2001010100000", "200101010000000", "2001+1+1000000"] {
            assert_eq!(from_digits(digits), None, "{digits}");
        }
    }
}
