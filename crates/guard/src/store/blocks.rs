//! A file of blocks that moves from one whole state to the next, whenever its writer is killed.
//!
//! No block of the present state is ever overwritten. A transaction writes to free blocks and past the end, and
//! then one small write of the header makes that the state. A block's size is a power of two, and it starts with
//! room for a link to the next free block of its size. That room means nothing while the block is in use, so a
//! transaction can chain up the blocks that it frees without harming the state that still needs them.
//!
//! The header has a checksum and so has every pointer, so damage is found in whatever is read.

use std::fs::File;
use std::io::{self, ErrorKind};

use serde::{Deserialize, Serialize};

use super::damaged;

const MAGIC: &[u8] = b"aontu memory, format ";
const VERSION: &[u8] = b"1\n";
/// Within one sector, so that it is written whole or not at all.
const HEADER_BYTES: usize = 512;
const LINK_BYTES: usize = 8;
const SMALLEST: u32 = 6;
const SIZES: usize = 25;
const MOST_BYTES: u64 = 16 << 30;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Pointer {
    at: u64,
    length: u32,
    checksum: [u8; 8],
}

#[derive(Default, Serialize, Deserialize)]
struct Header {
    commits: u64,
    root: Option<Pointer>,
    end: u64,
    /// The first free block of each size, or 0.
    free: [u64; SIZES],
}

/// One transaction on a file that is locked.
pub struct Blocks {
    file: File,
    header: Header,
    /// What is still to be written at `header.end`.
    appended: Vec<u8>,
    freed: Vec<Pointer>,
}

impl Blocks {
    /// The bytes of a file with nothing in it.
    pub fn empty() -> io::Result<[u8; HEADER_BYTES]> {
        Header { end: HEADER_BYTES as u64, ..Header::default() }.encode()
    }

    pub fn open(file: File) -> io::Result<Blocks> {
        let mut bytes = [0; HEADER_BYTES];
        read_at(&file, &mut bytes, 0)?;
        let header = Header::decode(&bytes)?;
        if file.metadata()?.len() < header.end {
            return Err(damaged());
        }
        Ok(Blocks { file, header, appended: Vec::new(), freed: Vec::new() })
    }

    pub fn commits(&self) -> u64 {
        self.header.commits
    }

    pub fn root(&self) -> Option<Pointer> {
        self.header.root
    }

    pub fn read(&self, pointer: Pointer) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; pointer.length as usize];
        read_at(&self.file, &mut bytes, pointer.at + LINK_BYTES as u64)?;
        if checksum(&bytes) == pointer.checksum { Ok(bytes) } else { Err(damaged()) }
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<Pointer> {
        let size = size_of_block(bytes.len());
        let free = self.header.free.get_mut((size - SMALLEST) as usize).ok_or_else(full)?;
        let mut at = *free;
        if at == 0 {
            if self.appended.len() > 1 << 20 {
                self.flush()?;
            }
            let start = self.appended.len();
            at = self.header.end + start as u64;
            self.appended.extend([0; LINK_BYTES]);
            self.appended.extend(bytes);
            self.appended.resize(start + (1 << size), 0);
        } else {
            let mut link = [0; LINK_BYTES];
            read_at(&self.file, &mut link, at)?;
            *free = u64::from_le_bytes(link);
            if *free >= self.header.end || *free % (1 << SMALLEST) != 0 {
                return Err(damaged());
            }
            write_at(&self.file, bytes, at + LINK_BYTES as u64)?;
        }
        Ok(Pointer { at, length: bytes.len() as u32, checksum: checksum(bytes) })
    }

    /// The next transaction may use the block.
    pub fn free(&mut self, pointer: Pointer) {
        self.freed.push(pointer);
    }

    pub fn commit(mut self, root: Option<Pointer>) -> io::Result<()> {
        self.flush()?;
        for pointer in &self.freed {
            let size = size_of_block(pointer.length as usize);
            let free = self.header.free.get_mut((size - SMALLEST) as usize).ok_or_else(damaged)?;
            write_at(&self.file, &free.to_le_bytes(), pointer.at)?;
            *free = pointer.at;
        }
        let header = Header { commits: self.header.commits + 1, root, ..self.header };
        write_at(&self.file, &header.encode()?, 0)
    }

    fn flush(&mut self) -> io::Result<()> {
        let end = self.header.end + self.appended.len() as u64;
        if end > MOST_BYTES {
            return Err(full());
        }
        write_at(&self.file, &self.appended, self.header.end)?;
        self.appended.clear();
        self.header.end = end;
        Ok(())
    }
}

impl Header {
    fn encode(&self) -> io::Result<[u8; HEADER_BYTES]> {
        let mut bytes = [0; HEADER_BYTES];
        let (body, sum) = bytes.split_at_mut(HEADER_BYTES - 8);
        let (title, fields) = body.split_at_mut(MAGIC.len() + VERSION.len());
        title.copy_from_slice(&[MAGIC, VERSION].concat());
        postcard::to_slice(self, fields).map_err(io::Error::other)?;
        sum.copy_from_slice(&checksum(body));
        Ok(bytes)
    }

    fn decode(bytes: &[u8; HEADER_BYTES]) -> io::Result<Header> {
        let (body, sum) = bytes.split_at(HEADER_BYTES - 8);
        let versioned = body.strip_prefix(MAGIC).ok_or_else(damaged)?;
        let Some(fields) = versioned.strip_prefix(VERSION) else {
            let message = "the store has a format that this version of aontu does not know";
            return Err(io::Error::new(ErrorKind::InvalidData, message));
        };
        postcard::from_bytes(fields).ok().filter(|_| sum == checksum(body)).ok_or_else(damaged)
    }
}

/// As a power of two.
fn size_of_block(length: usize) -> u32 {
    (length + LINK_BYTES).next_power_of_two().ilog2().max(SMALLEST)
}

fn checksum(bytes: &[u8]) -> [u8; 8] {
    blake3::hash(bytes).as_bytes().first_chunk().copied().unwrap_or_default()
}

fn full() -> io::Error {
    io::Error::new(
        ErrorKind::StorageFull,
        format!("the store is full: its limit is {} GiB", MOST_BYTES >> 30),
    )
}

fn read_at(file: &File, bytes: &mut [u8], at: u64) -> io::Result<()> {
    #[cfg(unix)]
    let read = std::os::unix::fs::FileExt::read_exact_at(file, bytes, at);
    #[cfg(not(unix))]
    let read = io::Seek::seek(&mut &*file, io::SeekFrom::Start(at))
        .and_then(|_| io::Read::read_exact(&mut &*file, bytes));
    read.map_err(|error| if error.kind() == ErrorKind::UnexpectedEof { damaged() } else { error })
}

fn write_at(file: &File, bytes: &[u8], at: u64) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::FileExt::write_all_at(file, bytes, at);
    #[cfg(not(unix))]
    io::Seek::seek(&mut &*file, io::SeekFrom::Start(at))
        .and_then(|_| io::Write::write_all(&mut &*file, bytes))
}
