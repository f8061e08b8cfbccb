//! An allowed-signers file, as ssh-keygen(1) describes it: whose keys may sign, for what, and when.

use std::time::{SystemTime, UNIX_EPOCH};

use credence_core::{text::quoted, time};
use ssh_key::{PublicKey, public::KeyData};

const SECONDS_FROM_1970_TO_2000: i64 = 946_684_800;
/// The largest offset from UTC that any time zone has.
const WIDEST_ZONE_SECONDS: i64 = 14 * 3600;

/// A time as OpenSSH writes it.
#[derive(Clone, Copy)]
pub struct Moment {
    seconds_since_2000: i64,
    /// Without a Z, OpenSSH means the time zone of whoever reads the file.
    is_utc: bool,
}

impl Moment {
    pub fn now() -> Self {
        let since_1970 = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs() as i64;
        Self { seconds_since_2000: since_1970 - SECONDS_FROM_1970_TO_2000, is_utc: true }
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let digits = ["Z", "z", "UTC", "utc"].iter().find_map(|zone| text.strip_suffix(zone)).unwrap_or(text);
        let seconds = [8, 12, 14].contains(&digits.len()).then(|| time::from_digits(&format!("{digits:0<14}")));
        match seconds.flatten() {
            Some(seconds_since_2000) => Ok(Self { seconds_since_2000, is_utc: digits != text }),
            None => Err(format!("{} is not a time such as 20270131Z or 20270131235959Z", quoted(text))),
        }
    }

    /// None if the answer depends on a time zone.
    fn is_no_later_than(self, other: Self) -> Option<bool> {
        let gap = other.seconds_since_2000 - self.seconds_since_2000;
        (self.is_utc == other.is_utc || gap.abs() > WIDEST_ZONE_SECONDS).then_some(gap >= 0)
    }
}

/// One line of the file.
struct Entry {
    line: usize,
    principals: String,
    key: KeyData,
    is_authority: bool,
    namespaces: Option<String>,
    valid_after: Option<Moment>,
    valid_before: Option<Moment>,
}

pub struct AllowedSigners(Vec<Entry>);

impl AllowedSigners {
    /// Refuses any line that it does not understand, since that line might have restricted a key.
    pub fn parse(text: &str) -> Result<Self, String> {
        let lines = (1..).zip(text.lines().map(str::trim));
        let lines = lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'));
        let entry = |(number, line)| Entry::parse(number, line).map_err(|cause| format!("line {number}: {cause}"));
        lines.map(entry).collect::<Result<_, _>>().map(Self)
    }

    /// The principals of the first line that lets the key sign, or why none does.
    pub fn principals(&self, key: &KeyData, namespace: &str, at: Moment) -> Result<String, String> {
        let mut refusal = "is not among the allowed signers".to_owned();
        for entry in self.0.iter().filter(|entry| entry.key == *key) {
            match entry.refusal(namespace, at) {
                None => return Ok(entry.names().join(",")),
                Some(reason) => refusal = format!("is on line {} of the allowed signers, but {reason}", entry.line),
            }
        }
        Err(refusal)
    }
}

impl Entry {
    fn parse(line: usize, text: &str) -> Result<Self, String> {
        let fields: Vec<_> = split_outside_quotes(text, char::is_whitespace).filter(|it| !it.is_empty()).collect();
        let key_at = |at: usize| PublicKey::from_openssh(&fields.get(at..at + 2)?.join(" ")).ok();
        let found = key_at(1).map(|key| (None, key)).or_else(|| key_at(2).map(|key| (Some(fields[1]), key)));
        let (options, key) = found.ok_or("it does not have the form NAME [OPTIONS] KEY-TYPE KEY")?;
        let mut entry = Self {
            line,
            principals: unquoted(fields[0]).unwrap_or(fields[0]).into(),
            key: key.into(),
            is_authority: false,
            namespaces: None,
            valid_after: None,
            valid_before: None,
        };
        let mut options = options.into_iter().flat_map(|options| split_outside_quotes(options, |c| c == ','));
        options.try_for_each(|option| entry.set(option)).map(|()| entry)
    }

    fn set(&mut self, option: &str) -> Result<(), String> {
        let (name, value) = option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
        let text = || value.and_then(unquoted).ok_or(format!("the option {name} needs a value in double quotes"));
        let is_repeated = match name.to_ascii_lowercase().as_str() {
            "cert-authority" => std::mem::replace(&mut self.is_authority, true),
            "namespaces" => self.namespaces.replace(text()?.into()).is_some(),
            "valid-after" => self.valid_after.replace(Moment::parse(text()?)?).is_some(),
            "valid-before" => self.valid_before.replace(Moment::parse(text()?)?).is_some(),
            _ => return Err(format!("the option {} is not supported", quoted(name))),
        };
        if is_repeated { Err(format!("the option {name} is repeated")) } else { Ok(()) }
    }

    /// The principals that the line allows. A signature does not say who made it. So on a line that has a negation, a
    /// wildcard allows nobody, since the signer could be the one who is ruled out.
    fn names(&self) -> Vec<&str> {
        let all = || self.principals.split(',');
        let is_sure = |name: &str| !name.contains(['*', '?']) || !all().any(|other| other.starts_with('!'));
        all()
            .filter(|name| {
                !name.is_empty() && !name.starts_with('!') && is_sure(name) && is_in_list(name, &self.principals)
            })
            .collect()
    }

    fn refusal(&self, namespace: &str, at: Moment) -> Option<&'static str> {
        if self.names().is_empty() {
            return Some("its principal is negated, or may be; name the signer without a !");
        }
        if self.is_authority {
            return Some("as a cert-authority, and certificates are not supported");
        }
        if self.namespaces.as_ref().is_some_and(|patterns| !is_in_list(namespace, patterns)) {
            return Some("only for other namespaces");
        }
        let has_begun = self.valid_after.map_or(Some(true), |start| start.is_no_later_than(at));
        match (has_begun, self.valid_before.map_or(Some(true), |end| at.is_no_later_than(end))) {
            (Some(true), Some(true)) => None,
            (Some(false), _) => Some("is not yet valid"),
            (_, Some(false)) => {
                Some("has expired; if a time stamp shows an earlier signing, give --verify-time for each signature")
            }
            _ => Some("its validity depends on the time zone; end the times with Z, for UTC"),
        }
    }
}

fn split_outside_quotes(text: &str, is_separator: fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    text.split(move |c| {
        is_quoted ^= c == '"';
        !is_quoted && is_separator(c)
    })
}

fn unquoted(text: &str) -> Option<&str> {
    text.strip_prefix('"')?.strip_suffix('"')
}

/// A pattern list of ssh_config(5): some pattern must match, and none of those that start with `!` may.
fn is_in_list(text: &str, patterns: &str) -> bool {
    let is_excluded = patterns.split(',').filter_map(|it| it.strip_prefix('!')).any(|it| matches(text, it));
    !is_excluded && patterns.split(',').any(|pattern| matches(text, pattern))
}

/// `*` is any run of characters, and `?` is one. `fits[n]` says whether the pattern so far matches the first n bytes.
fn matches(text: &str, pattern: &str) -> bool {
    let mut fits: Vec<bool> = (0..=text.len()).map(|length| length == 0).collect();
    for wanted in pattern.bytes() {
        let next = |length: usize| match wanted {
            b'*' => fits[..=length].contains(&true),
            _ => length > 0 && fits[length - 1] && (wanted == b'?' || wanted == text.as_bytes()[length - 1]),
        };
        fits = (0..=text.len()).map(next).collect();
    }
    fits[text.len()]
}
