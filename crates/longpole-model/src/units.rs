//! Sizes, times and counts, as Spark writes them and as people read them.

pub const KIB: u64 = 1 << 10;
pub const MIB: u64 = 1 << 20;
pub const GIB: u64 = 1 << 30;

fn split_number(text: &str) -> Option<(u64, String)> {
    let text = text.trim();
    let (digits, suffix) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    Some((digits.parse().ok()?, suffix.to_ascii_lowercase()))
}

/// Reads a size as Spark does: a whole number and a binary unit, or `bare_unit` bytes each without one.
pub fn parse_size(text: &str, bare_unit: u64) -> Option<u64> {
    let (number, suffix) = split_number(text)?;
    number.checked_mul(match suffix.as_str() {
        "" => bare_unit,
        "b" => 1,
        "k" | "kb" => KIB,
        "m" | "mb" => MIB,
        "g" | "gb" => GIB,
        "t" | "tb" => 1 << 40,
        "p" | "pb" => 1 << 50,
        _ => return None,
    })
}

/// As [`parse_size`], and also `4Gi` and `4GiB`, which only the newest Spark takes.
pub fn parse_any_size(text: &str, bare_unit: u64) -> Option<u64> {
    parse_size(text, bare_unit).or_else(|| {
        let text = text.trim().to_ascii_lowercase();
        let plain = text.strip_suffix("ib").or_else(|| text.strip_suffix('i'))?;
        parse_size(plain, bare_unit).filter(|_| plain.ends_with(['k', 'm', 'g', 't', 'p']))
    })
}

/// Reads a time as Spark does, giving milliseconds; a bare number counts `bare_unit_ms` each.
pub fn parse_time(text: &str, bare_unit_ms: u64) -> Option<u64> {
    let (number, suffix) = split_number(text)?;
    number.checked_mul(match suffix.as_str() {
        "" => bare_unit_ms,
        "us" => return Some(number / 1000),
        "ms" => 1,
        "s" => 1000,
        "m" | "min" => 60_000,
        "h" => 3_600_000,
        "d" => 86_400_000,
        _ => return None,
    })
}

/// A time that a person typed, in one part or several: `90s`, `1h30m`.
pub fn parse_duration(text: &str) -> Result<u64, &'static str> {
    let parts = text.split_inclusive(['d', 'h', 'm', 's']);
    let summed = || parts.map(|part| parse_time(part, 1000)).try_fold(0_u64, |sum, part| sum.checked_add(part?));
    parse_time(text, 1000)
        .or_else(summed)
        .filter(|&ms| ms > 0)
        .ok_or("give whole numbers and units, such as 90s, 45m or 1h30m")
}

/// A size as a setting's value, in the largest unit that divides it, after rounding up to KiB.
pub fn size_setting(bytes: u64) -> String {
    let kib = bytes.div_ceil(KIB).max(1);
    match kib {
        _ if kib.is_multiple_of(MIB) => format!("{}g", kib / MIB),
        _ if kib.is_multiple_of(KIB) => format!("{}m", kib / KIB),
        _ => format!("{kib}k"),
    }
}

/// Two significant digits under 10, and none after the point above.
fn short(value: f64) -> String {
    if value < 9.95 { format!("{value:.1}") } else { format!("{value:.0}") }
}

pub fn bytes(bytes: u64) -> String {
    if bytes < 1000 {
        return format!("{bytes} B");
    }
    let mut value = bytes as f64 / 1024.0;
    let mut units = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"].as_slice();
    while value >= 999.5 {
        value /= 1024.0;
        units = &units[1..];
    }
    format!("{} {}", short(value), units[0])
}

pub fn duration(ms: u64) -> String {
    let seconds = ms.saturating_add(500) / 1000;
    match ms {
        0..1000 => format!("{ms} ms"),
        1000..59_950 => format!("{:.1} s", ms as f64 / 1000.0),
        _ if seconds < 3600 => format!("{} min {} s", seconds / 60, seconds % 60),
        _ => format!("{} h {} min", seconds / 3600, seconds % 3600 / 60),
    }
}

/// Exact, with thousands separators.
pub fn count(number: u64) -> String {
    let digits = number.to_string();
    let mut grouped = String::new();
    for (at, digit) in digits.char_indices() {
        if at > 0 && (digits.len() - at).is_multiple_of(3) {
            grouped.push(',');
        }
        grouped.push(digit);
    }
    grouped
}

/// Rounded from a million up, for rows.
pub fn rows(number: u64) -> String {
    match number {
        0..1_000_000 => count(number),
        1_000_000..999_500_000 => format!("{}M", short(number as f64 / 1e6)),
        _ => format!("{}B", short(number as f64 / 1e9)),
    }
}

/// `0.4/s`, `1,200/s`.
pub fn rate(per_second: f64) -> String {
    format!("{}/s", if per_second < 9.95 { short(per_second.max(0.0)) } else { rows(per_second.round() as u64) })
}

/// `3 tasks`, `1 task`.
pub fn counted(number: u64, noun: &str) -> String {
    match (number, noun.strip_suffix("ry")) {
        (1, _) => format!("1 {noun}"),
        (_, Some(stem)) => format!("{} {stem}ries", count(number)),
        _ => format!("{} {noun}s", count(number)),
    }
}

pub fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.005 { "<1%".to_owned() } else { format!("{:.0}%", share.max(0.0) * 100.0 + 0.0) }
}

pub fn times(ratio: f64) -> String {
    if ratio < 1000.0 { format!("{}x", short(ratio)) } else { format!("{}x", rows(ratio as u64)) }
}

pub fn core_hours(core_ms: u64) -> String {
    let hours = core_ms as f64 / 3.6e6;
    match hours {
        ..0.1 => format!("{hours:.3}"),
        ..10.0 => format!("{hours:.2}"),
        _ => count(hours.round() as u64),
    }
}

/// An amount in the user's own currency, with enough places to show a small one.
pub fn money(amount: f64) -> String {
    if amount < 0.1 { format!("{amount:.4}") } else { format!("{amount:.2}") }
}

/// At most `limit` characters, ending in an ellipsis if any were cut.
pub fn shorten(text: &str, limit: usize) -> String {
    match text.chars().nth(limit) {
        None => text.to_owned(),
        Some(_) => text.chars().take(limit.saturating_sub(1)).chain(['…']).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_are_read_as_spark_reads_them() {
        assert_eq!(parse_size("256MB", 1), Some(256 * MIB));
        assert_eq!(parse_size("2048", MIB), Some(2 * GIB));
        assert_eq!(parse_size("10485760b", MIB), Some(10 * MIB));
        for refused in ["-1", "1.5g", "4 g", "4gib", "", "99999999999p"] {
            assert_eq!(parse_size(refused, 1), None, "{refused}");
        }
    }

    #[test]
    fn a_size_setting_reads_back() {
        for size in [KIB, 1536 * MIB, 4 * GIB] {
            assert_eq!(parse_size(&size_setting(size), 1), Some(size));
        }
    }

    #[test]
    fn rounding_carries_into_the_next_unit() {
        assert_eq!(duration(59_990), "1 min 0 s");
        assert_eq!(duration(3_599_900), "1 h 0 min");
        assert_eq!(bytes(MIB - 1), "1.0 MiB");
        assert_eq!(bytes(u64::MAX), "16 EiB");
        assert_eq!(rows(999_900_000), "1.0B");
        assert_eq!(count(1_234_567), "1,234,567");
    }
}
