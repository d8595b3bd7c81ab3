//! What is known of Spark's built-in functions. The lists in `data/` are those of `SHOW SYSTEM FUNCTIONS` in 4.3.

const AGGREGATES: &str = include_str!("../data/aggregates.txt");
const OTHERS: &str = include_str!("../data/functions.txt");
/// Written as calls, but part of the grammar.
const SYNTAX: &str = "try_cast rollup cube timestampadd timestampdiff timediff";
const RANDOM: &str = "rand randn random randstr uniform uuid shuffle monotonically_increasing_id spark_partition_id \
    reflect try_reflect java_method aes_encrypt input_file_name input_file_block_start input_file_block_length";
const ORDER_DEPENDENT: &str = "first first_value last last_value any_value collect_list array_agg collect_set \
    collect_union listagg string_agg max_by min_by mode row_number ntile lag lead nth_value counter_diff \
    approx_percentile percentile_approx approx_top_k histogram_numeric";

pub(crate) fn among(list: &str, name: &str) -> bool {
    list.split_ascii_whitespace().any(|known| known == name)
}

pub(crate) fn is_aggregate(name: &str) -> bool {
    among(AGGREGATES, name)
}

pub(crate) fn is_generator(name: &str) -> bool {
    name.contains("explode") || among("inline inline_outer stack json_tuple", name)
}

pub(crate) fn is_built_in(name: &str) -> bool {
    is_aggregate(name) || among(OTHERS, name) || among(SYNTAX, name)
}

pub(crate) fn is_random(name: &str) -> bool {
    among(RANDOM, name)
}

/// Its result can depend on the order in which rows arrive.
pub(crate) fn depends_on_order(name: &str) -> bool {
    among(ORDER_DEPENDENT, name) || name.starts_with("kll_")
}
