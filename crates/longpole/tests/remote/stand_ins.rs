//! Each service, as its published API describes it. Listings come two entries to a page.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::*;

const PAGE: usize = 2;
pub const MODIFIED: &str = "2030-01-01T00:00:00.000Z";
/// 2026-03-01T00:00:00Z
pub const MARCH_MS: i64 = 1_772_323_200_000;
pub const DAY_MS: i64 = 86_400_000;

pub struct Served {
    pub id: &'static str,
    pub attempt: Option<&'static str>,
    pub name: &'static str,
    pub started_ms: i64,
    pub completed: bool,
    pub log: Vec<u8>,
}

impl Served {
    pub fn new(id: &'static str, log: impl Into<Vec<u8>>) -> Self {
        Self { id, attempt: None, name: "job", started_ms: MARCH_MS, completed: true, log: log.into() }
    }
}

pub fn history(attempts: &[Served], request: &Request) -> Response {
    let application = |id: &str| {
        let own: Vec<_> = attempts.iter().filter(|one| one.id == id).collect();
        let attempt = |one: &&Served| {
            json!({"attemptId": one.attempt, "startTimeEpoch": one.started_ms, "completed": one.completed,
                   "endTimeEpoch": if one.completed { one.started_ms + 90_000 } else { -1 }, "appSparkVersion": "4.3.0"})
        };
        Some(json!({"id": id, "name": own.first()?.name, "attempts": own.iter().map(attempt).collect::<Vec<_>>()}))
    };
    let logs = |id: &str, attempt: Option<&str>| {
        let one = attempts.iter().find(|one| one.id == id && one.attempt == attempt)?;
        Some(Response::new(200, zip(&[(id, &one.log)])))
    };
    let found = match request.path.split('/').collect::<Vec<_>>()[..] {
        ["", "api", "v1", "applications"] => {
            let ids: BTreeSet<_> = attempts.iter().map(|one| one.id).collect();
            Some(Response::json(ids.into_iter().filter_map(application).collect()))
        }
        ["", "api", "v1", "applications", id] => application(id).map(Response::json),
        ["", "api", "v1", "applications", id, "logs"] => logs(id, None),
        ["", "api", "v1", "applications", id, attempt, "logs"] => logs(id, Some(attempt)),
        _ => None,
    };
    found.unwrap_or_else(|| Response::new(404, "unknown app"))
}

/// One application, `app-1`.
pub fn small_history(request: &Request) -> Response {
    history(&[Served::new("app-1", plain())], request)
}

/// By key. Each stand-in has one bucket or container, named `logs`.
#[derive(Clone, Default)]
pub struct Files(BTreeMap<String, Vec<u8>>);

impl Files {
    pub fn of(log: impl Into<Vec<u8>>) -> Self {
        Self::default().with("log", log)
    }

    pub fn with(mut self, key: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.0.insert(key.to_owned(), bytes.into());
        self
    }

    /// Keys with their sizes, and the marker of the next page.
    fn page(&self, prefix: &str, after: &str) -> (Vec<(&str, usize)>, &str) {
        let rest = self.0.iter().filter(|(key, _)| key.starts_with(prefix) && key.as_str() > after);
        let page: Vec<_> = rest.clone().take(PAGE).map(|(key, bytes)| (key.as_str(), bytes.len())).collect();
        let marker = if rest.count() > PAGE { page[PAGE - 1].0 } else { "" };
        (page, marker)
    }

    fn content(&self, key: &str, request: &Request) -> Response {
        let Some(bytes) = self.0.get(key) else { return Response::new(404, "") };
        let tag = format!("\"{}\"", bytes.len());
        if !["", &tag].contains(&request.header("if-match")) {
            return Response::new(412, "<Error><Code>PreconditionFailed</Code></Error>");
        }
        match request.header("range").strip_prefix("bytes=").and_then(|range| range.split_once('-')) {
            Some((first, last)) => Response::new(206, &bytes[first.parse().unwrap()..=last.parse().unwrap()])
                .with("Content-Range", format!("bytes {first}-{last}/{}", bytes.len())),
            None => Response::new(200, bytes.clone()).with("ETag", tag),
        }
    }

    pub fn s3(&self, request: &Request) -> Response {
        let Some(key) = request.path.strip_prefix("/logs/") else {
            return Response::new(404, "<Error><Code>NoSuchBucket</Code></Error>");
        };
        if !key.is_empty() {
            return self.content(key, request);
        }
        let (page, marker) = self.page(request.parameter("prefix"), request.parameter("continuation-token"));
        let entry = |(key, size): (&str, usize)| {
            let key = key.replace('%', "%25").replace('+', "%2B").replace(' ', "+");
            format!(
                "<Contents><Key>{key}</Key><Size>{size}</Size><ETag>&quot;{size}&quot;</ETag>\
                 <LastModified>{MODIFIED}</LastModified></Contents>"
            )
        };
        let listing = format!(
            "<ListBucketResult xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\"><EncodingType>url</EncodingType>{}\
             <IsTruncated>{}</IsTruncated><NextContinuationToken>{marker}</NextContinuationToken></ListBucketResult>",
            page.into_iter().map(entry).collect::<String>(),
            !marker.is_empty(),
        );
        Response::new(200, listing)
    }

    pub fn gcs(&self, request: &Request) -> Response {
        let item = |(key, size): (&str, usize)| json!({"name": key, "size": size.to_string(), "updated": MODIFIED, "generation": "7"});
        match request.path.strip_prefix("/storage/v1/b/logs/o/") {
            Some(key) if request.parameter("alt") == "media" => self.content(key, request),
            Some(key) if self.0.contains_key(key) => Response::json(item((key, self.0[key].len()))),
            None if request.path == "/storage/v1/b/logs/o" => {
                match self.page(request.parameter("prefix"), request.parameter("pageToken")) {
                    (page, _) if page.is_empty() => Response::json(json!({})),
                    (page, marker) => Response::json(json!({
                        "items": page.into_iter().map(item).collect::<Vec<_>>(),
                        "nextPageToken": (!marker.is_empty()).then_some(marker),
                    })),
                }
            }
            _ => Response::new(404, json!({"error": {"code": 404, "message": "No such object."}}).to_string()),
        }
    }

    /// With a hierarchical namespace, where a folder is an empty blob. Here every empty one is.
    pub fn azure(&self, request: &Request) -> Response {
        if let Some(key) = request.path.strip_prefix("/logs/") {
            return self.content(key, request);
        }
        let (page, marker) = self.page(request.parameter("prefix"), request.parameter("marker"));
        let blob = |(key, size): (&str, usize)| {
            let kind = if size == 0 { "directory" } else { "file" };
            format!(
                "<Blob><Name>{key}</Name><Properties><Content-Length>{size}</Content-Length>\
                 <ResourceType>{kind}</ResourceType></Properties></Blob>"
            )
        };
        let blobs: String = page.into_iter().map(blob).collect();
        let listing =
            format!("<EnumerationResults><Blobs>{blobs}</Blobs><NextMarker>{marker}</NextMarker></EnumerationResults>");
        Response::new(200, format!("\u{feff}<?xml version=\"1.0\" encoding=\"utf-8\"?>{listing}"))
    }

    /// The NameNode and a DataNode in one.
    pub fn webhdfs(&self, request: &Request) -> Response {
        let key = request.path.split_once("/webhdfs/v1").map_or("", |(_, path)| path.trim_matches('/'));
        let folder = if key.is_empty() { String::new() } else { format!("{key}/") };
        let below = self.0.keys().filter_map(|key| key.strip_prefix(&folder)?.split('/').next());
        let children: BTreeSet<_> = below.filter(|name| *name > request.parameter("startAfter")).collect();
        let status = |key: &str, name: &str| {
            let file = self.0.get(key).filter(|bytes| !bytes.is_empty());
            json!({"pathSuffix": name, "type": if file.is_some() { "FILE" } else { "DIRECTORY" },
                   "length": file.map_or(0, Vec::len), "modificationTime": MARCH_MS})
        };
        let statuses = |limit: usize| {
            let statuses = children.iter().take(limit).map(|name| status(&format!("{folder}{name}"), name));
            json!({"FileStatuses": {"FileStatus": statuses.collect::<Vec<_>>()}})
        };
        match request.parameter("op") {
            _ if children.is_empty() && !self.0.contains_key(key) => hadoop_error(404, "FileNotFoundException"),
            "GETFILESTATUS" => Response::json(json!({"FileStatus": status(key, "")})),
            "LISTSTATUS" => Response::json(statuses(usize::MAX)),
            "LISTSTATUS_BATCH" => Response::json(json!({"DirectoryListing": {
                "partialListing": statuses(PAGE), "remainingEntries": children.len().saturating_sub(PAGE)}})),
            "OPEN" => {
                let [offset, length] =
                    ["offset", "length"].map(|name| request.parameter(name).parse::<usize>().unwrap());
                Response::new(200, &self.0[key][offset..offset + length])
            }
            _ => hadoop_error(400, "IllegalArgumentException"),
        }
    }
}

pub fn hadoop_error(status: u16, exception: &str) -> Response {
    Response::new(status, json!({"RemoteException": {"exception": exception, "message": "no"}}).to_string())
}
