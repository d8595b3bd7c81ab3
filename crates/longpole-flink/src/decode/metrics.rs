//! What only a running job has: lag, partitions, watermarks and the TaskManagers' gauges.

use std::collections::{BTreeSet, HashMap};

use longpole_model::redact::Redactor;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::wire::{self, Metric};
use super::{Api, Error, each, optional};
use crate::job::{Manager, Sample};

/// Flink answers 404 to a request line of over 4,096 bytes, and a proxy adds its own path.
const QUERY_BYTES: usize = 3000;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');
const GAUGES: [&str; 5] = [
    "Status.JVM.CPU.Time",
    "Status.JVM.Memory.Heap.Used",
    "Status.JVM.Memory.Heap.Max",
    "Status.Shuffle.Netty.AvailableMemorySegments",
    "Status.Shuffle.Netty.TotalMemorySegments",
];

pub(super) fn add(api: &dyn Api, root: &str, sample: &mut Sample, redactor: &Redactor) -> Result<(), Error> {
    let restarts: Option<Vec<Metric>> = optional(api, &format!("{root}/metrics?get=numRestarts"))?;
    sample.restarts = restarts.and_then(|metrics| metrics.first()?.amount()).map(|count| count as u64);
    add_sources(api, root, sample, redactor)?;
    add_watermarks(api, root, sample)?;
    add_managers(api, sample, redactor)
}

/// As few paths as will carry the names.
fn queries(start: &str, names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let mut paths: Vec<String> = Vec::new();
    for name in names {
        let name = utf8_percent_encode(name.as_ref(), RESERVED).to_string();
        match paths.last_mut().filter(|path| path.len() + name.len() < QUERY_BYTES) {
            Some(path) => path.extend([",", &name]),
            None => paths.push(format!("{start}get={name}")),
        }
    }
    paths
}

/// The topic and partition in the name of a Kafka or Pulsar source's metric.
fn partition(metric: &str) -> Option<String> {
    let kafka = || {
        let (scope, rest) = metric.strip_suffix(".currentOffset")?.split_once(".KafkaSourceReader.topic.")?;
        let cluster = scope.split_once(".kafkaCluster.").map(|(_, cluster)| format!("{cluster}/"));
        Some(cluster.unwrap_or_default() + &rest.replace(".partition.", "-"))
    };
    let pulsar = || {
        let (_, rest) = metric.strip_suffix(".numMsgsReceived")?.split_once(".PulsarConsumer.")?;
        Some(rest.rsplit_once('.')?.0.to_owned())
    };
    kafka().or_else(pulsar)
}

/// Asks only for names that Flink has just listed, because one unknown name empties an aggregated answer.
fn add_sources(api: &dyn Api, root: &str, sample: &mut Sample, redactor: &Redactor) -> Result<(), Error> {
    let sources = sample.vertices.iter().enumerate().filter(|(_, vertex)| vertex.is_source());
    let lists = sources.map(|(at, vertex)| (at, format!("{root}/vertices/{}/subtasks/metrics", vertex.id)));
    let mut requests = Vec::new();
    for (at, listed) in each::<_, Vec<Metric>>(api, lists)? {
        let vertex = &sample.vertices[at];
        let names = || listed.iter().map(|metric| metric.id.as_str());
        let of_operators = |metric| names().filter(move |name| name.split_once('.').is_some_and(|it| it.1 == metric));
        let is_the_source = |name: &&str| name.starts_with("Source__");
        let own = [of_operators("pendingRecords").next(), of_operators("numRecordsOut").find(is_the_source)];
        let own =
            (0..vertex.parallelism).flat_map(|index| own.into_iter().flatten().map(move |it| format!("{index}.{it}")));
        let shared = names().filter(|name| partition(name).is_some()).chain(of_operators("currentOutputWatermark"));
        let path = format!("{root}/vertices/{}", vertex.id);
        let paths =
            [queries(&format!("{path}/metrics?"), own), queries(&format!("{path}/subtasks/metrics?agg=max&"), shared)];
        requests.extend(paths.into_iter().flatten().map(|path| (at, path)));
        // A partition counts even if its offset cannot be read.
        let partitions = names().filter_map(partition).map(|name| (redactor.text(&name).into_owned(), 0.0));
        sample.vertices[at].offsets = partitions.collect();
    }
    for (at, metrics) in each::<_, Vec<Metric>>(api, requests)? {
        let vertex = &mut sample.vertices[at];
        for metric in metrics {
            if let Some(name) = partition(&metric.id) {
                vertex.offsets.insert(redactor.text(&name).into_owned(), metric.max.0.unwrap_or(0.0));
            } else if metric.id.ends_with(".currentOutputWatermark") {
                vertex.newest_watermark = vertex.newest_watermark.max(metric.max.0.map(|at| at as i64));
            } else if let Some(subtask) = subtask_index(&metric).and_then(|index| vertex.subtasks.get_mut(index)) {
                match &mut subtask.counters {
                    _ if metric.id.ends_with(".pendingRecords") => subtask.lag = metric.amount(),
                    Some(counters) => counters.read = metric.amount().or(counters.read),
                    None => {}
                }
            }
        }
    }
    Ok(())
}

fn subtask_index(metric: &Metric) -> Option<usize> {
    metric.id.split('.').next()?.parse().ok()
}

fn add_watermarks(api: &dyn Api, root: &str, sample: &mut Sample) -> Result<(), Error> {
    let readers = sample.vertices.iter().enumerate().filter(|(_, vertex)| !vertex.is_source() && !sample.batch);
    let paths = readers.map(|(at, vertex)| (at, format!("{root}/vertices/{}/watermarks", vertex.id)));
    for (at, metrics) in each::<_, Vec<Metric>>(api, paths)? {
        for metric in metrics {
            if let Some(subtask) = subtask_index(&metric).and_then(|index| sample.vertices[at].subtasks.get_mut(index))
            {
                subtask.watermark = metric.value.and_then(|value| value.parse().ok());
            }
        }
    }
    Ok(())
}

fn is_pause_rate(name: &str) -> bool {
    name.strip_suffix("MsPerSecond").is_some_and(is_pause_time)
}

/// `All` repeats the other collectors, and concurrent cycles stop nothing.
fn is_pause_time(name: &str) -> bool {
    let collector = name.strip_prefix("Status.JVM.GarbageCollector.").and_then(|rest| rest.strip_suffix(".Time"));
    collector.is_some_and(|collector| collector != "All" && !collector.contains("Cycles"))
}

fn add_managers(api: &dyn Api, sample: &mut Sample, redactor: &Redactor) -> Result<(), Error> {
    let used: BTreeSet<_> = sample.subtasks().filter_map(|subtask| subtask.manager.clone()).collect();
    let mut listed = optional::<wire::Managers>(api, "/taskmanagers")?.map(|it| it.taskmanagers).unwrap_or_default();
    listed.retain(|manager| used.contains(&*redactor.text(&manager.id)));
    let path =
        |manager: &wire::Manager| format!("/taskmanagers/{}/metrics", utf8_percent_encode(&manager.id, RESERVED));
    // They all run the same collectors.
    let names: Vec<Metric> =
        listed.first().map(|first| optional(api, &path(first))).transpose()?.flatten().unwrap_or_default();
    let wanted = || {
        names
            .iter()
            .map(|metric| metric.id.as_str())
            .filter(|name| is_pause_time(name) || is_pause_rate(name))
            .chain(GAUGES)
    };
    let requests =
        listed.iter().flat_map(|it| queries(&(path(it) + "?"), wanted()).into_iter().map(move |path| (it, path)));
    for (manager, metrics) in each::<_, Vec<Metric>>(api, requests)? {
        let values: HashMap<_, _> = metrics.iter().filter_map(|it| Some((it.id.as_str(), it.amount()?))).collect();
        let [cpu_ns, heap_used, heap_max, free_buffers, buffers] = GAUGES.map(|name| values.get(name).copied());
        let sum = |counts: fn(&str) -> bool| {
            values.iter().filter(|(name, _)| counts(name)).map(|(_, ms)| *ms).reduce(|a, b| a + b)
        };
        let gauges = Manager {
            cores: manager.hardware.get("cpuCores").and_then(|cores| cores.0),
            process_bytes: manager.memory_configuration.get("totalProcessMemory").and_then(|it| Some(it.0? as u64)),
            cpu_ms: cpu_ns.map(|ns| ns / 1e6),
            gc_ms: sum(is_pause_time),
            recent_gc_share: sum(is_pause_rate).map(|ms| ms / 1000.0),
            heap_used,
            heap_max,
            free_buffers,
            buffers,
        };
        sample.managers.insert(redactor.text(&manager.id).into_owned(), gauges);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_names_are_escaped_and_split_over_short_paths() {
        let paths = queries("/m?", (0..1000).map(|index| format!("{index}.Source__订单[1].pendingRecords")));
        assert!(paths.iter().all(|path| path.len() <= QUERY_BYTES && path.is_ascii() && !path.contains('[')));
        assert_eq!(paths.iter().map(|path| path.split(',').count()).sum::<usize>(), 1000);
    }

    #[test]
    fn partitions_are_named_by_kafka_and_pulsar_metrics() {
        let kafka = "Source__a.KafkaSourceReader.topic.orders.partition.7";
        assert_eq!(partition(&format!("{kafka}.currentOffset")).as_deref(), Some("orders-7"));
        assert_eq!(partition(&format!("{kafka}.committedOffset")), None);
        let pulsar = "Source__a.PulsarConsumer.orders-partition-2.c1.numMsgsReceived";
        assert_eq!(partition(pulsar).as_deref(), Some("orders-partition-2"));
    }

    #[test]
    fn the_sum_of_all_collectors_is_not_counted_again() {
        let counts = |name| is_pause_time(&format!("Status.JVM.GarbageCollector.{name}"));
        assert!(counts("G1_Old_Generation.Time") && counts("ZGC_Pauses.Time"));
        assert!(!counts("All.Time") && !counts("ZGC_Cycles.Time") && !counts("Copy.TimeMsPerSecond"));
    }
}
