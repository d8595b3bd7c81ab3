//! The styles and scripts, which go into every page as they are.

/// Later files may use what earlier ones define.
pub const STYLE: &str = concat!(
    include_str!("style/theme.css"),
    include_str!("style/page.css"),
    include_str!("style/parts.css"),
    include_str!("style/tables.css"),
    include_str!("style/charts.css"),
    include_str!("style/verdict.css"),
    include_str!("style/plan.css"),
    include_str!("style/flink.css"),
    include_str!("style/served.css"),
    include_str!("style/print.css"),
);

/// One script, so the files share a scope.
pub const SCRIPT: &str = concat!(
    include_str!("script/dom.js"),
    include_str!("script/units.js"),
    include_str!("script/theme.js"),
    include_str!("script/copy.js"),
    include_str!("script/tables.js"),
    include_str!("script/panels.js"),
    include_str!("script/tooltip.js"),
    include_str!("script/charts.js"),
    include_str!("script/plot.js"),
    include_str!("script/series.js"),
    include_str!("script/task-charts.js"),
    include_str!("script/zoom.js"),
    include_str!("script/timeline-rows.js"),
    include_str!("script/timeline.js"),
    include_str!("script/start.js"),
);
