//! Tries again after a failure that may pass, a bounded number of times.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::Error;

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(20);
/// After this many calls in a row have run out of tries, the server counts as down.
const FAILURES_OF_A_DOWN_SERVER: u32 = 8;
/// For so long, further calls fail at once, or each of a thousand logs would wait out its own tries.
const DOWN_TIME: Duration = Duration::from_secs(30);

/// Shared by the calls to one server.
pub(crate) struct Retry {
    retries: u32,
    outage: Mutex<Option<Outage>>,
}

struct Outage {
    failures: u32,
    last: Instant,
    error: Error,
}

impl Retry {
    pub(crate) fn new(retries: u32) -> Self {
        Self { retries, outage: Mutex::new(None) }
    }

    pub(crate) fn run<T>(&self, mut attempt: impl FnMut() -> Result<T, Error>) -> Result<T, Error> {
        let outage = || self.outage.lock().expect("no thread panicked");
        let is_down =
            |outage: &&Outage| outage.failures >= FAILURES_OF_A_DOWN_SERVER && outage.last.elapsed() < DOWN_TIME;
        if let Some(outage) = outage().as_ref().filter(is_down) {
            let message = format!("not tried, as the server keeps failing: {}", outage.error);
            return Err(Error { message, ..outage.error.clone() });
        }
        let (mut tries, mut pause) = (1, FIRST_PAUSE);
        let mut error = loop {
            match attempt() {
                Err(Error { retry_after: Some(asked), .. }) if tries <= self.retries => {
                    // Chance spreads out the threads that failed together.
                    std::thread::sleep(pause.mul_f64(0.5 + fastrand::f64()).max(asked).min(LONGEST_PAUSE));
                    (tries, pause) = (tries + 1, LONGEST_PAUSE.min(pause * 2));
                }
                Err(error) if error.retry_after.is_some() => break error,
                answered => {
                    *outage() = None;
                    return answered;
                }
            }
        };
        if tries > 1 {
            error.message += &format!(" (tried {tries} times)");
        }
        let mut outage = outage();
        let failures = outage.as_ref().map_or(0, |outage| outage.failures) + 1;
        *outage = Some(Outage { failures, last: Instant::now(), error: error.clone() });
        Err(error)
    }
}
