//! The 95% confidence interval of a difference between two means.

/// Student's t at 97.5%, for 1 to 10 degrees of freedom.
const T_QUANTILES: [f64; 10] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228];

/// Half the interval's width. `None` when neither sample shows any spread, having one value each.
pub fn margin(a: &[f64], b: &[f64]) -> Option<f64> {
    let (a_count, b_count) = (a.len() as f64, b.len() as f64);
    let (variance, freedom) = match (variance(a), variance(b)) {
        (Some(a), Some(b)) => {
            let (a, b) = (a / a_count, b / b_count);
            (a + b, (a + b).powi(2) / (a * a / (a_count - 1.0) + b * b / (b_count - 1.0)))
        }
        // A lone run is taken to vary as the other side's do.
        (Some(only), None) | (None, Some(only)) => (only / a_count + only / b_count, a_count + b_count - 2.0),
        (None, None) => return None,
    };
    Some(if variance > 0.0 { t_quantile(freedom) * variance.sqrt() } else { 0.0 })
}

fn variance(sample: &[f64]) -> Option<f64> {
    let count = sample.len() as f64;
    let mean = sample.iter().sum::<f64>() / count;
    (sample.len() > 1).then(|| sample.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0))
}

fn t_quantile(freedom: f64) -> f64 {
    let freedom = freedom.max(1.0);
    let whole = freedom.floor();
    match T_QUANTILES.get(whole as usize - 1..=whole as usize) {
        // Its logarithm is nearly linear in 1 / freedom.
        Some(&[lower, upper]) => lower * (upper / lower).powf((freedom - whole) * (whole + 1.0) / freedom),
        _ => 1.96 + 2.372 / freedom + 3.08 / freedom.powi(2),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_agree_with_published_tables() {
        for (freedom, known) in [(1.0, 12.706), (2.5, 3.575), (4.0, 2.776), (10.0, 2.228), (30.0, 2.042), (120.0, 1.98)]
        {
            assert!((t_quantile(freedom) / known - 1.0).abs() < 0.01, "{freedom}: {}", t_quantile(freedom));
        }
    }

    #[test]
    fn the_margin_needs_repeats_on_one_side() {
        let near = |margin: Option<f64>, known: f64| (margin.unwrap() - known).abs() < 0.01;
        assert!(near(margin(&[9.0, 10.0, 11.0], &[19.0, 20.0, 21.0]), 2.776 * (2.0_f64 / 3.0).sqrt()));
        assert!(near(margin(&[9.0, 10.0, 11.0], &[20.0]), 4.303 * (4.0_f64 / 3.0).sqrt()));
        assert_eq!(margin(&[5.0, 5.0], &[7.0, 7.0]), Some(0.0));
        assert_eq!(margin(&[10.0], &[20.0]), None);
    }
}
