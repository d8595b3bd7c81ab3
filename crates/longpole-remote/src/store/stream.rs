//! Reads an object in order while the parts ahead are fetched in parallel.

use std::collections::VecDeque;
use std::io::{self, Cursor, Read};
use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{self, JoinHandle};

use super::Object;
use crate::Error;

const PART_BYTES: u64 = 4 << 20;
const MAX_AHEAD: usize = 8;
/// Over all streams, which bounds memory however many are open.
const MAX_AHEAD_IN_ALL: usize = 16;

static AHEAD_IN_ALL: AtomicUsize = AtomicUsize::new(0);

pub struct ObjectStream {
    object: Object,
    part: Cursor<Vec<u8>>,
    ahead: VecDeque<Ahead>,
    /// Where the first part that nobody has asked for starts.
    next: u64,
    failure: Option<Error>,
}

struct Ahead {
    part: JoinHandle<Result<Vec<u8>, Error>>,
    _room: Room,
}

/// One of [`MAX_AHEAD_IN_ALL`].
struct Room;

impl Room {
    fn take() -> Option<Self> {
        let taken =
            AHEAD_IN_ALL.fetch_update(Relaxed, Relaxed, |ahead| (ahead < MAX_AHEAD_IN_ALL).then_some(ahead + 1));
        taken.ok().map(|_| Self)
    }
}

impl Drop for Room {
    fn drop(&mut self) {
        AHEAD_IN_ALL.fetch_sub(1, Relaxed);
    }
}

impl ObjectStream {
    pub(super) fn new(object: Object) -> Self {
        Self { object, part: Cursor::default(), ahead: VecDeque::new(), next: 0, failure: None }
    }

    /// Waits until there is something to read, or the end is reached.
    pub fn fill(&mut self) -> Result<(), Error> {
        if self.failure.is_none() && self.part.position() == self.part.get_ref().len() as u64 {
            self.part = Cursor::default();
            match self.next_part() {
                Ok(part) => self.part = Cursor::new(part),
                Err(error) => self.failure = Some(error),
            }
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn next_part(&mut self) -> Result<Vec<u8>, Error> {
        // The first part comes alone, since its reader may want no more than a look.
        while (1..self.object.size).contains(&self.next) && self.ahead.len() < MAX_AHEAD {
            let Some(room) = Room::take() else { break };
            let (object, range) = (self.object.clone(), self.next_range());
            self.ahead.push_back(Ahead { part: thread::spawn(move || object.read_range(range)), _room: room });
        }
        match self.ahead.pop_front() {
            Some(ahead) => ahead.part.join().expect("no thread panicked"),
            None => {
                let range = self.next_range();
                self.object.read_range(range)
            }
        }
    }

    fn next_range(&mut self) -> Range<u64> {
        let start = self.next;
        self.next = self.object.size.min(start + PART_BYTES);
        start..self.next
    }
}

impl Read for ObjectStream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill()?;
        self.part.read(buffer)
    }
}
