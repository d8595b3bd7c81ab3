//! Where bytes come from and how they are packed. Knows nothing of what they mean.

mod archive;
mod blob;
mod codec;
mod download;
mod folder;
mod java_framing;

use std::io::{self, Read};

pub use blob::{Blob, Progress};
pub use codec::Text;
pub use download::{Arrived, Delivery};
pub use folder::{is_clutter, list};

/// Archives inside archives.
pub const MAX_ARCHIVE_DEPTH: usize = 4;
/// Compression around compression, as in a gzipped `.zstd` file.
pub const MAX_CODEC_LAYERS: usize = 4;

type Stream = Box<dyn Read + Send>;

/// What a blob turns out to hold, by its first bytes.
pub enum Content {
    Text(Text),
    Archive(Vec<Blob>),
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Io(#[from] io::Error),
    #[error("{0}")]
    NotDelivered(String),
    #[error("it is compressed with {0}, which is not supported; unpack it first")]
    UnsupportedCodec(&'static str),
    #[error("its {codec} data is cut or corrupt from the start ({cause}); copy the file again")]
    Undecodable { codec: &'static str, cause: io::Error },
    #[error("the archive is cut or corrupt ({0}); download it again")]
    BadArchive(String),
    #[error("archives are nested past the limit of {MAX_ARCHIVE_DEPTH}; unpack it first")]
    ArchivesTooDeep,
    #[error("compression is nested past the limit of {MAX_CODEC_LAYERS} layers; unpack it first")]
    CodecsTooDeep,
}
