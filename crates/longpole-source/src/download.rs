//! Bytes from another machine. A file that was cut is read as far as it goes, but a download that is cut is an error.

use std::fs::File;
use std::io::{self, Read};
use std::sync::{Arc, Mutex, OnceLock};

use crate::{Error, Stream};

pub enum Arrived {
    /// The rest follows as it is read.
    Start(Stream),
    Whole(File),
}

/// A download's failure, kept apart from its bytes, since a codec would pass it off as damaged data.
#[derive(Clone, Default)]
pub struct Delivery(Arc<OnceLock<String>>);

impl Delivery {
    pub fn check(&self) -> Result<(), Error> {
        self.0.get().map_or(Ok(()), |failure| Err(Error::NotDelivered(failure.clone())))
    }

    fn note(&self, error: &io::Error) {
        self.0.get_or_init(|| error.to_string());
    }
}

type Start = Box<dyn FnOnce() -> io::Result<Arrived> + Send>;

pub(crate) struct Download {
    /// Never locked: the mutex only lets a blob be shared between threads.
    start: Mutex<Start>,
    pub(crate) delivery: Delivery,
}

impl Download {
    pub(crate) fn new(start: Start) -> Self {
        Self { start: Mutex::new(start), delivery: Delivery::default() }
    }

    pub(crate) fn start(&mut self) {
        let start = self.start.get_mut().expect("it is never locked");
        let arrived = std::mem::replace(start, Box::new(|| Err(io::ErrorKind::Interrupted.into())))();
        *start = Box::new(|| arrived);
    }

    pub(crate) fn open(self) -> io::Result<Arrived> {
        let Self { start, delivery } = self;
        Ok(match start.into_inner().expect("it is never locked")().inspect_err(|error| delivery.note(error))? {
            Arrived::Start(stream) => Arrived::Start(Box::new(Watched { stream, delivery })),
            whole => whole,
        })
    }
}

struct Watched {
    stream: Stream,
    delivery: Delivery,
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.stream.read(buffer).inspect_err(|error| self.delivery.note(error))
    }
}
