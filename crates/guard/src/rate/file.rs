//! The table in a locked file: a checksum, the time of the last loss, and a fixed-size record for each bucket.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use super::{Bucket, Table};

const NAME: &str = "rate-buckets";
/// A process holds the lock for microseconds. One that is stopped while it does must not hang every call.
const PATIENCE: Duration = Duration::from_secs(5);
const RECORD_BYTES: usize = 40;
/// Room for more than a million buckets. A longer file is damaged.
const MOST_BYTES: u64 = 64 << 20;

/// Changes the table under the lock. `change` is given the time.
pub fn update<T>(folder: &Path, change: impl FnOnce(&mut Table, f64) -> T) -> io::Result<T> {
    let mut file = open(folder)?;
    lock(&file)?;
    let mut old = Vec::with_capacity(1024);
    (&file).take(MOST_BYTES).read_to_end(&mut old)?;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
    let mut table = decode(&old).unwrap_or(Table { lost_at: Some(now), ..Table::default() });
    let answer = change(&mut table, now);
    let new = encode(&table);
    file.rewind()?;
    file.write_all(&new)?;
    if new.len() < old.len() {
        file.set_len(new.len() as u64)?;
    }
    Ok(answer)
}

/// The file appears with its contents, so an empty one is damaged and not new.
fn open(folder: &Path) -> io::Result<File> {
    let path = folder.join(NAME);
    let existing = || File::options().read(true).write(true).open(&path);
    match existing() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(folder)?;
            let mut draft = tempfile::NamedTempFile::new_in(folder)?;
            draft.write_all(&encode(&Table::default()))?;
            // Another process may be first, and then its file is the one.
            let created = draft.persist_noclobber(&path);
            existing().map_err(|error| created.err().map_or(error, |failed| failed.error))
        }
        opened => opened,
    }
}

fn lock(file: &File) -> io::Result<()> {
    let (start, mut pause) = (Instant::now(), Duration::from_micros(50));
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(()),
            Err(TryLockError::Error(error)) => return Err(error),
            Err(TryLockError::WouldBlock) if start.elapsed() > PATIENCE => {
                return Err(io::Error::new(
                    ErrorKind::TimedOut,
                    "another process has held the lock for 5 seconds",
                ));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(pause),
        }
        pause = (pause * 2).min(Duration::from_millis(5));
    }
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
