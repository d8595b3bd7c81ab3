//! Values to and from text, as Spark casts them with the session's time zone at UTC.

use std::borrow::Cow;

use chrono::{DateTime, NaiveDate, NaiveDateTime, TimeDelta};

use super::DataType::{self, *};

const EPOCH: NaiveDate = NaiveDate::from_ymd_opt(1970, 1, 1).expect("it is a date");

impl DataType {
    pub(crate) fn text(self, bytes: &[u8]) -> Cow<'_, str> {
        let number = self.number(bytes);
        Cow::Owned(match self {
            Void | String | Binary => return std::string::String::from_utf8_lossy(bytes),
            Boolean => (number != 0).to_string(),
            Byte | Short | Int | Long | Decimal { scale: 0, .. } => number.to_string(),
            Decimal { scale, .. } => {
                let (sign, unit) = (if number < 0 { "-" } else { "" }, 10_u128.pow(scale.into()));
                let (digits, places) = (number.unsigned_abs(), usize::from(scale));
                format!("{sign}{}.{:0places$}", digits / unit, digits % unit)
            }
            Float => as_java_prints(Self::real(bytes) as f32),
            Double => as_java_prints(Self::real(bytes)),
            Date => {
                let date = EPOCH.checked_add_signed(TimeDelta::days(number as i64));
                date.map_or_else(|| number.to_string(), |date| date.to_string())
            }
            Timestamp | TimestampNtz => match DateTime::from_timestamp_micros(number as i64) {
                Some(time) => {
                    time.format("%F %T%.6f").to_string().trim_end_matches('0').trim_end_matches('.').to_owned()
                }
                None => number.to_string(),
            },
        })
    }

    /// Appends the value that `text` spells. `None`, with nothing appended, if it spells none of this type.
    pub(crate) fn parse(self, text: &[u8], bytes: &mut Vec<u8>) -> Option<()> {
        if matches!(self, Void | String | Binary) {
            bytes.extend(text);
            return Some(());
        }
        let text = str::from_utf8(text).ok()?.trim();
        let number = match self {
            Byte => text.parse::<i8>().ok()?.into(),
            Short => text.parse::<i16>().ok()?.into(),
            Int => text.parse::<i32>().ok()?.into(),
            Long => text.parse::<i64>().ok()?.into(),
            Decimal { precision, scale } => {
                unscaled(text, scale.into()).filter(|number| number.unsigned_abs() < 10_u128.pow(precision.into()))?
            }
            Boolean => text.to_ascii_lowercase().parse::<bool>().ok()?.into(),
            Date => (time(text)?.date() - EPOCH).num_days().into(),
            Timestamp | TimestampNtz => time(text)?.and_utc().timestamp_micros().into(),
            _ => return text.parse().ok().map(|real| self.put_real(real, bytes)),
        };
        self.put_number(number, bytes);
        Some(())
    }

    /// Appends a value of this type as one of another, like [`Self::parse`].
    pub(crate) fn cast(self, value: &[u8], to: Self, bytes: &mut Vec<u8>) -> Option<()> {
        match (self, to) {
            (Byte | Short | Int, Long) => to.put_number(self.number(value), bytes),
            (Float, Double) => to.put_real(Self::real(value), bytes),
            (Boolean, Byte | Short | Int | Long) => to.put_number(self.number(value), bytes),
            (Float | Double, Byte | Short | Int | Long) => {
                to.parse(format!("{:.0}", Self::real(value).trunc()).as_bytes(), bytes)?;
            }
            // Spark drops a fraction.
            (Decimal { .. } | String, Byte | Short | Int | Long) => {
                let text = self.text(value);
                let number =
                    text.trim().split_once('.').filter(|(_, fraction)| fraction.bytes().all(|it| it.is_ascii_digit()));
                to.parse(number.map_or(&*text, |(whole, _)| whole).as_bytes(), bytes)?;
            }
            _ => to.parse(self.text(value).as_bytes(), bytes)?,
        }
        Some(())
    }

    /// Whether [`Self::parse`] keeps all of `text`, and neither rounds it nor drops a time of day.
    pub(crate) fn holds_exactly(self, text: &str) -> bool {
        let text = text.trim();
        match self {
            Decimal { scale, .. } => {
                text.split_once('.').is_none_or(|(_, it)| it.trim_end_matches('0').len() <= scale.into())
            }
            Date => time(text).is_none_or(|time| time == time.date().into()),
            _ => true,
        }
    }

    /// The type that Spark gives the value in a partition folder's name.
    pub(crate) fn of_folder_value(text: &str) -> Self {
        let digits = text.trim_start_matches(['-', '+', '0']).len();
        let time = if text.len() == "2024-01-31".len() { Date } else { Timestamp };
        let could_be = |it: &Self| match it {
            Double => text.bytes().any(|byte| byte.is_ascii_digit()),
            Decimal { .. } => !text.contains('.'),
            Date | Timestamp => text.len() >= 10 && !text.contains('T'),
            _ => true,
        };
        let candidates = [Some(Int), Some(Long), Self::decimal(digits as i32, 0), Some(Double), Some(time)];
        let fits = |it: &Self| it.parse(text.as_bytes(), &mut Vec::new()).is_some();
        candidates.into_iter().flatten().filter(could_be).find(fits).unwrap_or(String)
    }
}

/// `1.0`, `0.001`, `1.0E7`, `1.5E-4`
fn as_java_prints<T: Copy + Into<f64> + std::fmt::Display + std::fmt::UpperExp>(real: T) -> std::string::String {
    let size = real.into().abs();
    let text = match size {
        _ if size.is_nan() => return "NaN".to_owned(),
        f64::INFINITY => return real.to_string().replace("inf", "Infinity"),
        0.0 | 1e-3..1e7 => real.to_string(),
        _ => format!("{real:E}"),
    };
    let (digits, exponent) = text.split_at(text.find('E').unwrap_or(text.len()));
    format!("{digits}{}{exponent}", if digits.contains('.') { "" } else { ".0" })
}

/// Rounded half up to `scale` places, with the point taken out.
fn unscaled(text: &str, scale: usize) -> Option<i128> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    if !fraction.bytes().all(|byte| byte.is_ascii_digit()) || !text.bytes().any(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let (kept, dropped) = fraction.split_at(scale.min(fraction.len()));
    let number: i128 = format!("{whole}{kept:0<scale$}").parse().ok()?;
    number.checked_add(i128::from(dropped >= "5") * if whole.starts_with('-') { -1 } else { 1 })
}

fn time(text: &str) -> Option<NaiveDateTime> {
    let zoned = || DateTime::parse_from_rfc3339(text).map(|time| time.naive_utc());
    let local = || NaiveDateTime::parse_from_str(&text.replacen('T', " ", 1), "%F %T%.f");
    text.parse::<NaiveDate>().map(NaiveDateTime::from).or_else(|_| local()).or_else(|_| zoned()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_comes_back_as_spark_prints_it() {
        for (ddl, text, printed) in [
            ("bigint", " -007 ", Some("-7")),
            ("tinyint", "128", None),
            ("decimal(5,2)", "-0.055", Some("-0.06")),
            ("decimal(5,2)", "1000", None),
            ("decimal(30,1)", "-12.8", Some("-12.8")),
            ("double", "-0", Some("0.0")),
            ("double", "10000000", Some("1.0E7")),
            ("float", "0.00015", Some("1.5E-4")),
            ("date", "1969-12-31", Some("1969-12-31")),
            ("timestamp", "2024-01-01T08:00:00.120+08:00", Some("2024-01-01 00:00:00.12")),
            ("timestamp", "2024-01-10", Some("2024-01-10 00:00:00")),
        ] {
            let (data_type, mut bytes) = (ddl.parse::<DataType>().unwrap(), Vec::new());
            let parsed = data_type.parse(text.as_bytes(), &mut bytes).map(|()| data_type.text(&bytes));
            assert_eq!(parsed.as_deref(), printed, "{ddl} {text}");
        }
    }

    #[test]
    fn a_cast_to_a_whole_number_drops_the_fraction() {
        for (ddl, text, whole) in [
            ("double", "42.9", Some(42)),
            ("double", "1e10", Some(10_000_000_000)),
            ("decimal(5,2)", "-7.50", Some(-7)),
            ("string", "42.0", Some(42)),
            ("string", "4.x", None),
            ("boolean", "true", Some(1)),
        ] {
            let (from, mut value, mut cast) = (ddl.parse::<DataType>().unwrap(), Vec::new(), Vec::new());
            from.parse(text.as_bytes(), &mut value).unwrap();
            assert_eq!(from.cast(&value, Long, &mut cast).map(|()| Long.number(&cast)), whole, "{ddl} {text}");
        }
    }

    #[test]
    fn a_literal_that_would_be_rounded_is_not_held() {
        let cents = Decimal { precision: 10, scale: 2 };
        assert!(cents.holds_exactly("1.500") && !cents.holds_exactly("1.005"));
        assert!(Date.holds_exactly("2026-02-01 00:00:00") && !Date.holds_exactly("2026-02-01 12:00:00"));
    }

    #[test]
    fn folder_values_get_sparks_types() {
        let types = ["01", "3000000000", "1.5", "2024-01-31", "2024-01-31 10:00:00", "2024-01", "nan"];
        assert_eq!(types.map(DataType::of_folder_value), [Int, Long, Double, Date, Timestamp, String, String]);
    }
}
