//! A named run of bytes that has not been opened yet.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::archive::{self, Member};
use crate::codec::{self, Unpacked};
use crate::download::Download;
use crate::{Arrived, Content, Delivery, Error, MAX_ARCHIVE_DEPTH, Stream};

pub struct Blob {
    /// The path as the user gave it, continued with `/` inside an archive.
    pub name: String,
    /// Bytes as stored; 0 for a pipe.
    pub size: u64,
    /// Found in a folder or archive rather than named by the user, so it may be unrelated.
    pub discovered: bool,
    pub(crate) archive_depth: usize,
    pub(crate) data: Data,
}

pub(crate) enum Data {
    File(PathBuf),
    Member(Member),
    Stream(Mutex<Stream>),
    Download(Download),
    /// Found but out of reach; the reason is given when it is opened.
    Unreadable(io::Error),
}

impl Blob {
    pub(crate) fn file(path: &Path, size: u64, discovered: bool) -> Self {
        Self { name: path.display().to_string(), size, discovered, archive_depth: 0, data: Data::File(path.into()) }
    }

    pub fn stream(name: &str, stream: impl Read + Send + 'static) -> Self {
        let data = Data::Stream(Mutex::new(Box::new(stream)));
        Self { name: name.to_owned(), size: 0, discovered: false, archive_depth: 0, data }
    }

    /// Bytes from another machine, which `start` sends for when they are first wanted.
    pub fn download(
        name: String,
        size: u64,
        discovered: bool,
        start: impl FnOnce() -> io::Result<Arrived> + Send + 'static,
    ) -> Self {
        Self { name, size, discovered, archive_depth: 0, data: Data::Download(Download::new(Box::new(start))) }
    }

    /// Waits for the first bytes of a download, so that opening it does not.
    pub fn fetch(&mut self) {
        if let Data::Download(download) = &mut self.data {
            download.start();
        }
    }

    /// Tells later on whether the bytes stopped on their way here.
    pub fn delivery(&self) -> Delivery {
        match &self.data {
            Data::Download(download) => download.delivery.clone(),
            _ => Delivery::default(),
        }
    }

    /// The folder and the file name.
    pub fn split_name(&self) -> (&str, &str) {
        self.name.rsplit_once(std::path::is_separator).unwrap_or(("", &self.name))
    }

    /// Takes off any compression, whatever the name says.
    pub fn open(self, progress: &Progress) -> Result<Content, Error> {
        let mut seekable = None;
        let stream: Stream = match self.data {
            Data::File(path) => keep_handle(File::open(path)?, &mut seekable)?,
            Data::Download(download) => match download.open()? {
                Arrived::Whole(file) => keep_handle(file, &mut seekable)?,
                Arrived::Start(stream) => stream,
            },
            Data::Member(member) => member.open(),
            Data::Stream(stream) => stream.into_inner().expect("it is never locked"),
            Data::Unreadable(error) => return Err(error.into()),
        };
        let counted = Counted { stream, left: self.size, progress: progress.clone() };
        let members = match codec::unpack(Box::new(counted))? {
            Unpacked::Text(text) => return Ok(Content::Text(text)),
            _ if self.archive_depth >= MAX_ARCHIVE_DEPTH => return Err(Error::ArchivesTooDeep),
            Unpacked::Tar(stream) => archive::tar_members(stream)?,
            Unpacked::Zip { stream, compressed } => match seekable.filter(|_| !compressed) {
                Some(file) => archive::zip_members(file)?,
                None => archive::zip_members(archive::spool(stream)?)?,
            },
        };
        let blobs = members.into_iter().filter(|(name, ..)| !crate::is_clutter(name));
        let blob = |(name, size, data)| Blob {
            name: format!("{}/{name}", self.name),
            size,
            discovered: true,
            archive_depth: self.archive_depth + 1,
            data,
        };
        Ok(Content::Archive(blobs.map(blob).collect()))
    }
}

/// A zip is read in place if it is a real file.
fn keep_handle(file: File, seekable: &mut Option<File>) -> io::Result<Stream> {
    *seekable = file.metadata()?.is_file().then(|| file.try_clone()).transpose()?;
    Ok(Box::new(file))
}

/// Stored bytes read so far, out of those known of. Clones share the counts.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<[AtomicU64; 2]>);

impl Progress {
    pub fn expect(&self, bytes: u64) {
        self.0[1].fetch_add(bytes, Relaxed);
    }

    pub fn advance(&self, bytes: u64) {
        self.0[0].fetch_add(bytes, Relaxed);
    }

    pub fn read(&self) -> u64 {
        self.0[0].load(Relaxed)
    }

    pub fn expected(&self) -> u64 {
        self.0[1].load(Relaxed)
    }
}

struct Counted {
    stream: Stream,
    left: u64,
    progress: Progress,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.stream.read(buffer)?;
        self.left = self.left.saturating_sub(read as u64);
        self.progress.advance(read as u64);
        Ok(read)
    }
}

impl Drop for Counted {
    /// A file that is passed over counts as done.
    fn drop(&mut self) {
        self.progress.advance(self.left);
    }
}
