//! The table in a locked file: a checksum, the time of the last loss, and a fixed-size record for each bucket.
//!
//! Zeros after the last record do not count. So the file can take the room that it needs before anything in it
//! changes, and a full disk or a crash leaves the old table or the new one.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::Path;
use std::time::SystemTime;

use super::{Bucket, Table};
use crate::state;

const NAME: &str = "rate-buckets";
const RECORD_BYTES: usize = 40;
/// Room for more than a million buckets. A longer file is damaged.
const MOST_BYTES: u64 = 64 << 20;

/// Changes the table under the lock. `change` is given the time.
pub fn update<T>(folder: &Path, change: impl FnOnce(&mut Table, f64) -> T) -> io::Result<T> {
    let fill = |file: &mut File| file.write_all(&encode(&Table::default()));
    let mut file = state::open(folder, NAME, File::options().read(true).write(true), fill)?;
    aontu_files::lock(&file)?;
    let mut old = Vec::with_capacity(1024);
    (&file).take(MOST_BYTES).read_to_end(&mut old)?;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let mut table = decode(&old).unwrap_or(Table { lost_at: Some(now), ..Table::default() });
    let answer = change(&mut table, now);
    let new = encode(&table);
    let length = new.len();
    replace(&mut file, &old, new)?;
    if length < old.len() {
        file.set_len(length as u64)?;
    }
    Ok(answer)
}

/// The file stands at the end of `old`.
fn replace(file: &mut (impl Write + Seek), old: &[u8], mut new: Vec<u8>) -> io::Result<()> {
    file.write_all(&vec![0; new.len().saturating_sub(old.len())])?;
    new.resize(new.len().max(old.len()), 0);
    file.rewind()?;
    let written = file.write(&new)?;
    if written < new.len() {
        // Where blocks are copied on write, even an overwrite can run out of room.
        new[..written]
            .iter_mut()
            .zip(old.iter().chain(std::iter::repeat(&0)))
            .for_each(|(byte, was)| *byte = *was);
        file.rewind()?;
        file.write_all(&new[..written])?;
        return Err(ErrorKind::StorageFull.into());
    }
    Ok(())
}

fn encode(table: &Table) -> Vec<u8> {
    let mut body = table.lost_at.unwrap_or(f64::NAN).to_le_bytes().to_vec();
    for (key, bucket) in &table.buckets {
        body.extend(key.to_le_bytes());
        body.extend([bucket.tokens, bucket.at, bucket.fills_in].into_iter().flat_map(f64::to_le_bytes));
    }
    [blake3::hash(&body).as_bytes().as_slice(), &body].concat()
}

fn decode(bytes: &[u8]) -> Option<Table> {
    // The checksum and the time take as much room as a record does, and no record is all zeros.
    let used = bytes.iter().rposition(|byte| *byte != 0)? + 1;
    let bytes = bytes.get(..used.next_multiple_of(RECORD_BYTES))?;
    let (_, body) = bytes.split_first_chunk::<32>().filter(|(sum, body)| blake3::hash(body) == **sum)?;
    let (lost_at, records) = body.split_first_chunk()?;
    let record = |record: &[u8]| {
        let (key, numbers) = record.split_first_chunk()?;
        let ([tokens, at, fills_in], []) = numbers.as_chunks() else { return None };
        let [tokens, at, fills_in] = [tokens, at, fills_in].map(|number| f64::from_le_bytes(*number));
        Some((u128::from_le_bytes(*key), Bucket { tokens, at, fills_in }))
    };
    let buckets = records.chunks(RECORD_BYTES).map(record).collect::<Option<_>>()?;
    Some(Table {
        buckets,
        lost_at: Some(f64::from_le_bytes(*lost_at)).filter(|time| !time.is_nan()),
        swept: 0,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn table(buckets: u128) -> Vec<u8> {
        let buckets = (0..buckets).map(|key| (key, Bucket { tokens: 0.0, at: 9.0, fills_in: 0.0 })).collect();
        encode(&Table { buckets, ..Table::default() })
    }

    /// A cursor over a slice takes no byte beyond it, as a full disk does.
    #[test]
    fn however_little_room_there_is_the_file_holds_one_whole_table() {
        for (before, after) in [(0, 1), (2, 4), (4, 2), (3, 3)] {
            let (old, new) = (table(before), table(after));
            for room in 0..=new.len().max(old.len()) {
                let mut disk = old.clone();
                disk.resize(old.len().max(room), 0);
                let mut file = io::Cursor::new(&mut disk[..room]);
                file.set_position(old.len() as u64);
                let expected = if replace(&mut file, &old, new.clone()).is_ok() { &new } else { &old };
                assert_eq!(
                    decode(&disk).as_ref().map(encode).as_ref(),
                    Some(expected),
                    "{before} {after} {room}"
                );
            }
        }
    }
}
