//! A file's text, without its compression.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use longpole_source::{Blob, Content, Progress};

use crate::keys::error::invalid;
use crate::table::{Codec, DataFile, Object, Table};

/// Holds the header of a table of some thousands of columns.
pub(super) const HEAD_BYTES: usize = 256 << 10;
pub(super) const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
/// Hadoop writes blocks of 256 KiB unless told otherwise.
const MAX_BLOCK_BYTES: usize = 64 << 20;

type Stream = Box<dyn Read + Send>;

pub(super) struct Unpacked {
    pub head: Vec<u8>,
    rest: Stream,
}

impl Unpacked {
    pub(super) fn open(table: &Table, file: &DataFile, encoding: Option<&'static Encoding>) -> io::Result<Self> {
        Self::watched(table, file, encoding, &Progress::default())
    }

    pub(super) fn watched(
        table: &Table,
        file: &DataFile,
        encoding: Option<&'static Encoding>,
        progress: &Progress,
    ) -> io::Result<Self> {
        let mut stored = BufReader::new(table.open(file)?.stream());
        // The codecs that Hadoop knows by a file's name alone. Its blocks start with a size, whose first byte is 0.
        let stream: Stream = match (file.codec, stored.fill_buf()?) {
            (Some(Codec::Bzip2), _) => Box::new(bzip2::bufread::MultiBzDecoder::new(stored)),
            (Some(Codec::Deflate), _) => Box::new(flate2::bufread::ZlibDecoder::new(stored)),
            (Some(codec @ (Codec::Snappy | Codec::Lz4)), [0, ..]) => {
                Box::new(HadoopBlocks { stored, codec, block: Cursor::default(), left_in_block: 0 })
            }
            (Some(codec @ (Codec::Lzo | Codec::Brotli)), _) => {
                return Err(invalid(format!("text in {} is read only with --engine spark", codec.name())));
            }
            _ => Box::new(stored),
        };
        let Content::Text(text) = Blob::stream(&file.name, stream).open(progress).map_err(invalid)? else {
            return Err(invalid("it is an archive or a workbook; unpack it, or save it as CSV"));
        };
        let mut rest: Stream = match encoding {
            Some(_) => Box::new(DecodeReaderBytesBuilder::new().encoding(encoding).build(text)),
            None => Box::new(text),
        };
        let mut head = Vec::new();
        rest.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head).map_err(cut_or_corrupt)?;
        Ok(Self { head, rest })
    }

    pub(super) fn into_stream(self) -> Stream {
        Box::new(Cursor::new(self.head).chain(self.rest))
    }
}

/// Whether the stored bytes are the text itself, so that reading can start anywhere.
pub(super) fn is_plain(object: &Object, head: &[u8]) -> io::Result<bool> {
    let stored = object.read(0..object.size.min(16))?;
    Ok(head.starts_with(stored.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&stored)))
}

pub(super) fn cut_or_corrupt(error: io::Error) -> io::Error {
    use io::ErrorKind::*;
    match error.kind() {
        UnexpectedEof | InvalidData | InvalidInput => {
            invalid(format!("its compressed data is cut or corrupt: {error}"))
        }
        _ => error,
    }
}

/// Each block is its unpacked size, and then packed runs, each after its own size.
struct HadoopBlocks {
    stored: BufReader<Stream>,
    codec: Codec,
    block: Cursor<Vec<u8>>,
    left_in_block: usize,
}

impl HadoopBlocks {
    fn size(&mut self) -> io::Result<usize> {
        let mut size = [0; 4];
        self.stored.read_exact(&mut size)?;
        Some(u32::from_be_bytes(size) as usize)
            .filter(|&it| it <= MAX_BLOCK_BYTES)
            .ok_or(invalid("a block is too large"))
    }
}

impl Read for HadoopBlocks {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.block.fill_buf()?.is_empty() {
            if self.left_in_block > 0 {
                let mut packed = vec![0; self.size()?];
                self.stored.read_exact(&mut packed)?;
                let mut run = vec![0; self.left_in_block];
                let size = match self.codec {
                    Codec::Snappy => snap::raw::Decoder::new().decompress(&packed, &mut run).map_err(invalid)?,
                    _ => lz4_flex::block::decompress_into(&packed, &mut run).map_err(invalid)?,
                };
                run.truncate(size);
                (self.block, self.left_in_block) = (Cursor::new(run), self.left_in_block - size);
            } else if self.stored.fill_buf()?.is_empty() {
                break;
            } else {
                self.left_in_block = self.size()?;
            }
        }
        self.block.read(buffer)
    }
}
