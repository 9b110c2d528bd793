use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use fastrand::Rng;

use super::*;

type Model = BTreeMap<(Owner, u64, Vec<u8>), Vec<u8>>;

/// Some share a long start.
const OWNERS: [Owner; 4] = [0, 1, 16, u128::MAX / 3];
const NAMES: [u64; 3] = [0, 1, u64::MAX];

fn change(rng: &mut Rng, store: &dyn Store, model: &mut Model) {
    let mut changes = Changes::default();
    if rng.u8(..15) == 0 {
        changes.cleared.push(OWNERS[rng.usize(..4)]);
        model.retain(|(owner, ..), _| !changes.cleared.contains(owner));
    }
    for _ in 0..rng.usize(..12) {
        let (owner, name, key) =
            (OWNERS[rng.usize(..4)], NAMES[rng.usize(..3)], vec![rng.u8(..12); rng.usize(..3)]);
        let record = (rng.u8(..3) > 0).then(|| vec![rng.u8(..); rng.usize(..300)]);
        changes.records.insert(Region { owner, name }.at(&key), record.clone());
        match record {
            Some(record) => model.insert((owner, name, key), record),
            None => model.remove(&(owner, name, key)),
        };
    }
    store.begin(&Scope::default).unwrap().commit(changes).unwrap();
}

fn contents(store: &dyn Store) -> io::Result<Model> {
    let (mut transaction, mut all) = (store.begin(&Scope::default)?, Model::new());
    for (owner, name) in OWNERS.into_iter().flat_map(|owner| NAMES.map(|name| (owner, name))) {
        let region = Region { owner, name };
        assert_eq!(transaction.get(&region.at(b"absent"))?, None);
        for (key, record) in transaction.list(region)? {
            assert_eq!(transaction.get(&region.at(&key))?.as_ref(), Some(&record));
            all.insert((owner, name, key), record);
        }
    }
    Ok(all)
}

fn in_folder(folder: &Path) -> FileStore {
    FileStore::in_folder(Some(folder.into()))
}

#[test]
fn both_stores_agree_with_a_map_and_the_file_reuses_its_room() {
    let folder = tempfile::tempdir().unwrap();
    for store in [&LocalStore::default() as &dyn Store, &in_folder(folder.path())] {
        let (mut rng, mut model) = (Rng::with_seed(1), Model::new());
        for commits in 0..600 {
            assert_eq!(store.begin(&Scope::default).unwrap().order(), commits + 1);
            change(&mut rng, store, &mut model);
            assert_eq!(contents(store).unwrap(), model);
        }
    }
    assert!(fs::metadata(folder.path().join("memory")).unwrap().len() < 150_000);
}

/// The header is written last, so the old one over the new blocks is what a kill can leave at worst.
#[test]
fn a_commit_that_is_cut_short_leaves_the_state_before_it() {
    let folder = tempfile::tempdir().unwrap();
    let (path, store) = (folder.path().join("memory"), in_folder(folder.path()));
    let (mut rng, mut model) = (Rng::with_seed(2), Model::new());
    for _ in 0..200 {
        change(&mut rng, &store, &mut model);
        let before = fs::read(&path).unwrap();
        change(&mut rng, &store, &mut model.clone());
        fs::write(&path, [&before[..512], &fs::read(&path).unwrap()[512..]].concat()).unwrap();
        assert_eq!(contents(&store).unwrap(), model);
    }
}

/// With no flush, each sector may be left as it was at any time.
#[test]
fn a_power_cut_leaves_an_earlier_state_or_damage_and_never_a_mixture() {
    let folder = tempfile::tempdir().unwrap();
    let (path, store) = (folder.path().join("memory"), in_folder(folder.path()));
    let (mut rng, mut model, mut history) = (Rng::with_seed(4), Model::new(), Vec::new());
    for _ in 0..30 {
        change(&mut rng, &store, &mut model);
        history.push((fs::read(&path).unwrap(), model.clone()));
    }
    let mut opened = 0;
    for _ in 0..300 {
        let (whole, state) = &history[rng.usize(..30)];
        let mut file = whole.clone();
        for _ in 0..rng.usize(1..4) {
            let (other, at) = (&history[rng.usize(..30)].0, 512 * rng.usize(1..=file.len() / 512));
            file.iter_mut().zip(other).skip(at).take(512).for_each(|(byte, other)| *byte = *other);
        }
        fs::write(&path, file).unwrap();
        opened += contents(&store).inspect(|read| assert_eq!(read, state)).iter().count();
    }
    assert!((1..300).contains(&opened), "{opened}");
}

#[test]
fn damage_is_an_error_and_never_another_answer() {
    let folder = tempfile::tempdir().unwrap();
    let (path, store) = (folder.path().join("memory"), in_folder(folder.path()));
    let (mut rng, mut model) = (Rng::with_seed(3), Model::new());
    (0..8).for_each(|_| change(&mut rng, &store, &mut model));
    let whole = fs::read(&path).unwrap();
    for at in (0..whole.len()).step_by(13) {
        fs::write(&path, &whole[..at]).unwrap();
        assert!(contents(&store).is_err());
        let mut flipped = whole.clone();
        flipped[at] ^= 1 << rng.u8(..8);
        fs::write(&path, flipped).unwrap();
        assert!(contents(&store).ok().is_none_or(|read| read == model && at >= 512));
    }
    fs::write(&path, [b"aontu memory, format 2\n", &whole[23..]].concat()).unwrap();
    assert!(contents(&store).unwrap_err().to_string().contains("format"));
}
