//! The store in a state folder: a copy-on-write trie in one locked file.
//!
//! A hook is a process of under two milliseconds. Opening SQLite and committing one row adds a quarter to that,
//! and this adds a few system calls.
//!
//! A record's path is its owner, its region and a hash of its key. A branch tells its children apart by one hex
//! digit of that, and digits in which they do not differ have no branch. So whatever shares a start is one
//! subtree, and a million records are some six branches deep.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::blocks::{Blocks, Pointer};
use super::{Address, Changes, Owner, Region, Scope, Store, Transaction, damaged};
use crate::state;

const NAME: &str = "memory";
const OWNER_BYTES: usize = 16;
const REGION_BYTES: usize = 24;

type Path = [u8; 40];

#[derive(Debug)]
pub struct FileStore {
    /// `None` when there is no folder to keep the file in.
    folder: Option<PathBuf>,
    /// Threads queue here, as waiting for the file's lock is by polling.
    turn: Mutex<()>,
}

struct Trie<'s> {
    blocks: Blocks,
    root: Option<Link>,
    _turn: MutexGuard<'s, ()>,
}

/// A node, once it has been read or made. It has a pointer for as long as it is unchanged.
struct Link {
    pointer: Option<Pointer>,
    node: Option<Box<Node>>,
}

enum Node {
    Leaf {
        path: Path,
        key: Vec<u8>,
        record: Vec<u8>,
    },
    /// Two children or more, by the value of the digit at this place.
    Branch {
        place: u8,
        children: Vec<(u8, Link)>,
    },
}

#[derive(Serialize, Deserialize)]
enum Stored<'b> {
    Leaf { path: &'b [u8], key: &'b [u8], record: &'b [u8] },
    Branch { place: u8, children: Vec<(u8, Pointer)> },
}

impl FileStore {
    /// Nothing is opened or made until a call needs it.
    pub fn in_folder(folder: Option<PathBuf>) -> FileStore {
        FileStore { folder, turn: Mutex::default() }
    }
}

impl Store for FileStore {
    fn begin(&self, _: &dyn Fn() -> Scope) -> io::Result<Box<dyn Transaction + '_>> {
        let no_folder = || io::Error::other("there is no state folder; name one with --state");
        let folder = self.folder.as_ref().ok_or_else(no_folder)?;
        let _turn = self.turn.lock().unwrap_or_else(PoisonError::into_inner);
        let open = || {
            let fill = |file: &mut File| file.write_all(&Blocks::empty()?);
            let file = state::open(folder, NAME, File::options().read(true).write(true), fill)?;
            aontu_files::lock(&file)?;
            Blocks::open(file)
        };
        let blocks = open().map_err(|error| {
            io::Error::new(error.kind(), format!("{}: {error}", folder.join(NAME).display()))
        })?;
        Ok(Box::new(Trie { root: blocks.root().map(Link::to), blocks, _turn }))
    }
}

impl Transaction for Trie<'_> {
    fn order(&self) -> u64 {
        self.blocks.commits() + 1
    }

    fn get(&mut self, address: &Address) -> io::Result<Option<Vec<u8>>> {
        let (Some(root), wanted) = (&mut self.root, path_of(address)) else { return Ok(None) };
        let (path, record) = root.nearest(&wanted, &self.blocks)?;
        Ok((path == wanted).then(|| record.to_vec()))
    }

    fn list(&mut self, region: Region) -> io::Result<Vec<(Vec<u8>, Vec<u8>)>> {
        let (path, mut found) = (path_of(&region.at(&[])), Vec::new());
        if self.has(&path, REGION_BYTES)?
            && let Some(root) = &mut self.root
        {
            root.list(&path, &self.blocks, &mut found)?;
        }
        Ok(found)
    }

    fn sample(&mut self, seeds: &[u128]) -> io::Result<Vec<Owner>> {
        let Some(root) = &mut self.root else { return Ok(Vec::new()) };
        let near = |seed: &u128| {
            let (path, _) =
                root.nearest(&path_of(&Region { owner: *seed, name: 0 }.at(&[])), &self.blocks)?;
            path.first_chunk().copied().map(Owner::from_be_bytes).ok_or_else(damaged)
        };
        seeds.iter().map(near).collect()
    }

    fn commit(mut self: Box<Self>, changes: Changes) -> io::Result<()> {
        for owner in changes.cleared {
            self.remove(&path_of(&Region { owner, name: 0 }.at(&[])), OWNER_BYTES)?;
        }
        for (address, record) in changes.records {
            let path = path_of(&address);
            match record {
                Some(record) => self.put(path, address.key.into_vec(), record)?,
                None => self.remove(&path, path.len())?,
            }
        }
        let root = self.root.take().map(|root| root.save(&mut self.blocks)).transpose()?;
        self.blocks.commit(root)
    }
}

impl Trie<'_> {
    /// Whether any path starts with this many bytes of `path`.
    fn has(&mut self, path: &Path, bytes: usize) -> io::Result<bool> {
        let Some(root) = &mut self.root else { return Ok(false) };
        Ok(root.nearest(path, &self.blocks)?.0[..bytes] == path[..bytes])
    }

    fn put(&mut self, path: Path, key: Vec<u8>, record: Vec<u8>) -> io::Result<()> {
        let leaf = Link::new(Node::Leaf { path, key, record });
        match &mut self.root {
            Some(root) => {
                let (nearest, _) = root.nearest(&path, &self.blocks)?;
                let fork = (0..2 * path.len() as u8).find(|at| digit(&path, *at) != digit(&nearest, *at));
                root.put(&path, fork.map(|place| (place, digit(&nearest, place))), leaf, &mut self.blocks)?;
            }
            None => self.root = Some(leaf),
        }
        Ok(())
    }

    /// Removes every record whose path starts with this many bytes of `path`.
    fn remove(&mut self, path: &Path, bytes: usize) -> io::Result<()> {
        if self.has(path, bytes)?
            && let Some(root) = self.root.take()
        {
            self.root = root.without(path, bytes, &mut self.blocks)?;
        }
        Ok(())
    }
}

impl Link {
    fn to(pointer: Pointer) -> Link {
        Link { pointer: Some(pointer), node: None }
    }

    fn new(node: Node) -> Link {
        Link { pointer: None, node: Some(Box::new(node)) }
    }

    fn load(&mut self, blocks: &Blocks) -> io::Result<&mut Node> {
        if let (None, Some(pointer)) = (&self.node, self.pointer) {
            let bytes = blocks.read(pointer)?;
            self.node = Some(Box::new(match postcard::from_bytes(&bytes).map_err(|_| damaged())? {
                Stored::Leaf { path, key, record } => {
                    let path = path.try_into().map_err(|_| damaged())?;
                    Node::Leaf { path, key: key.into(), record: record.into() }
                }
                Stored::Branch { place, children } => {
                    let children = children.into_iter().map(|(digit, child)| (digit, Link::to(child)));
                    Node::Branch { place, children: children.collect() }
                }
            }));
        }
        self.node.as_deref_mut().ok_or_else(damaged)
    }

    /// The node, which is about to change or go.
    fn take_up(&mut self, blocks: &mut Blocks) -> io::Result<&mut Node> {
        self.load(blocks)?;
        self.pointer.take().into_iter().for_each(|pointer| blocks.free(pointer));
        self.load(blocks)
    }

    /// A leaf whose path has the longest start in common with `wanted`.
    fn nearest(&mut self, wanted: &Path, blocks: &Blocks) -> io::Result<(Path, &[u8])> {
        match self.load(blocks)? {
            Node::Leaf { path, record, .. } => Ok((*path, record)),
            Node::Branch { place, children } => {
                let index = children.iter().position(|(own, _)| *own >= digit(wanted, *place));
                children.get_mut(index.unwrap_or(0)).ok_or_else(damaged)?.1.nearest(wanted, blocks)
            }
        }
    }

    fn list(
        &mut self,
        region: &Path,
        blocks: &Blocks,
        found: &mut Vec<(Vec<u8>, Vec<u8>)>,
    ) -> io::Result<()> {
        match self.load(blocks)? {
            Node::Leaf { key, record, .. } => found.push((key.clone(), record.clone())),
            Node::Branch { place, children } => {
                for (own, child) in children {
                    if usize::from(*place) >= 2 * REGION_BYTES || *own == digit(region, *place) {
                        child.list(region, blocks, found)?;
                    }
                }
            }
        }
        Ok(())
    }

    /// `fork` is the first place at which the path leaves the trie, and the trie's digit there.
    fn put(
        &mut self,
        path: &Path,
        fork: Option<(u8, u8)>,
        leaf: Link,
        blocks: &mut Blocks,
    ) -> io::Result<()> {
        let is_above = match self.load(blocks)? {
            Node::Leaf { .. } => false,
            Node::Branch { place, .. } => fork.is_none_or(|(fork, _)| *place <= fork),
        };
        if let (false, Some((place, other))) = (is_above, fork) {
            let below = std::mem::replace(self, Link { pointer: None, node: None });
            let mut children = vec![(other, below), (digit(path, place), leaf)];
            children.sort_by_key(|(digit, _)| *digit);
            *self = Link::new(Node::Branch { place, children });
            return Ok(());
        }
        match self.take_up(blocks)? {
            Node::Leaf { .. } => *self = leaf,
            Node::Branch { place, children } => {
                match children.binary_search_by_key(&digit(path, *place), |(digit, _)| *digit) {
                    Ok(index) => children[index].1.put(path, fork, leaf, blocks)?,
                    Err(index) => children.insert(index, (digit(path, *place), leaf)),
                }
            }
        }
        Ok(())
    }

    /// What is left without the subtree at this many bytes of the path, which must exist.
    fn without(mut self, path: &Path, bytes: usize, blocks: &mut Blocks) -> io::Result<Option<Link>> {
        let Node::Branch { place, children } = self.take_up(blocks)? else { return Ok(None) };
        for (own, child) in std::mem::take(children) {
            if usize::from(*place) >= 2 * bytes || own == digit(path, *place) {
                children.extend(child.without(path, bytes, blocks)?.map(|rest| (own, rest)));
            } else {
                children.push((own, child));
            }
        }
        Ok(if children.len() < 2 { children.pop().map(|(_, only)| only) } else { Some(self) })
    }

    fn save(self, blocks: &mut Blocks) -> io::Result<Pointer> {
        if let Some(unchanged) = self.pointer {
            return Ok(unchanged);
        }
        let bytes = match *self.node.ok_or_else(damaged)? {
            Node::Leaf { path, key, record } => {
                postcard::to_stdvec(&Stored::Leaf { path: &path, key: &key, record: &record })
            }
            Node::Branch { place, children } => {
                let saved = children.into_iter().map(|(digit, child)| Ok((digit, child.save(blocks)?)));
                postcard::to_stdvec(&Stored::Branch { place, children: saved.collect::<io::Result<_>>()? })
            }
        };
        blocks.write(&bytes.map_err(io::Error::other)?)
    }
}

fn path_of(Address { region, key }: &Address) -> Path {
    let mut path = [0; 40];
    path[..OWNER_BYTES].copy_from_slice(&region.owner.to_be_bytes());
    path[OWNER_BYTES..REGION_BYTES].copy_from_slice(&region.name.to_be_bytes());
    path[REGION_BYTES..].copy_from_slice(&blake3::hash(key).as_bytes()[..16]);
    path
}

fn digit(path: &Path, place: u8) -> u8 {
    let byte = path.get(usize::from(place / 2)).copied().unwrap_or_default();
    if place.is_multiple_of(2) { byte >> 4 } else { byte & 15 }
}
