//! Program binaries on disk. Whatever goes wrong here only costs a build.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

type Checksum = [u8; 32];

/// The SHA-256 of some byte strings and their lengths.
pub(super) fn digest(parts: &[&[u8]]) -> Checksum {
    let add = |hasher: Sha256, part: &&[u8]| {
        hasher.chain_update((part.len() as u64).to_le_bytes()).chain_update(part)
    };
    parts.iter().fold(Sha256::new(), add).finalize().into()
}

/// A file name that stands for a digest.
pub(super) fn file_name(digest: Checksum, extension: &str) -> String {
    format!("{:032x}.{extension}", bytemuck::cast::<_, [u128; 2]>(digest)[0])
}

/// The binaries that one compiler made.
pub(super) struct DiskCache {
    folder: PathBuf,
    compiler: String,
}

/// The place of one binary. Its file is a checksum of the key and the binary, then the binary.
pub(super) struct Entry<'a> {
    folder: &'a Path,
    key: Checksum,
}

impl DiskCache {
    /// The cache in `CLBOOST_CACHE_DIR`, or else in the user's cache folder. An empty variable means none.
    pub fn of_user(compiler: String) -> Option<Self> {
        let folder = match std::env::var_os("CLBOOST_CACHE_DIR") {
            Some(folder) if folder.is_empty() => return None,
            Some(folder) => folder.into(),
            None => dirs::cache_dir()?.join("clboost"),
        };
        Some(Self { folder: folder.join("programs"), compiler })
    }

    /// The entry for all else that decides a binary.
    pub fn entry(&self, inputs: &[&[u8]]) -> Entry<'_> {
        Entry { folder: &self.folder, key: digest(&[self.compiler.as_bytes(), &digest(inputs)]) }
    }
}

impl Entry<'_> {
    fn path(&self) -> PathBuf {
        self.folder.join(file_name(self.key, "bin"))
    }

    /// The binary, if it is there and whole. Drivers crash on damaged ones.
    pub fn load(&self) -> Option<Vec<u8>> {
        if !is_private(self.folder) {
            return None;
        }
        let contents = fs::read(self.path()).ok()?;
        let (checksum, binary) = contents.split_first_chunk()?;
        (*checksum == digest(&[&self.key, binary])).then(|| binary.to_vec())
    }

    /// Saves the binary, if it can.
    pub fn store(&self, binary: &[u8]) {
        let _ = self.try_to_store(binary);
    }

    fn try_to_store(&self, binary: &[u8]) -> io::Result<()> {
        let mut builder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(self.folder)?;
        if is_private(self.folder) {
            // A temporary file is its owner's alone, and renaming it never shows a reader half of it.
            let mut file = tempfile::NamedTempFile::new_in(self.folder)?;
            file.write_all(&digest(&[&self.key, binary]))?;
            file.write_all(binary)?;
            file.persist(self.path())?;
        }
        Ok(())
    }
}

/// Whether only this user can put files in the folder. A binary is code, so others' are not to be run.
#[cfg(unix)]
fn is_private(folder: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: `geteuid` has no preconditions.
    let user = unsafe { libc::geteuid() };
    fs::metadata(folder).is_ok_and(|folder| folder.uid() == user && folder.mode() & 0o022 == 0)
}

/// On Windows the folder inherits the access rules of the user's profile.
#[cfg(not(unix))]
fn is_private(folder: &Path) -> bool {
    folder.is_dir()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache_in(folder: &Path, compiler: &str) -> DiskCache {
        DiskCache { folder: folder.join("programs"), compiler: compiler.into() }
    }

    #[test]
    fn a_binary_is_found_only_under_its_own_compiler_and_inputs() {
        let home = tempfile::tempdir().unwrap();
        let cache = cache_in(home.path(), "driver 1");
        cache.entry(&[b"ab", b"c"]).store(b"binary");
        assert_eq!(cache.entry(&[b"ab", b"c"]).load().unwrap(), b"binary");
        assert_eq!(cache.entry(&[b"a", b"bc"]).load(), None);
        assert_eq!(cache_in(home.path(), "driver 2").entry(&[b"ab", b"c"]).load(), None);
    }

    #[test]
    fn a_file_that_is_cut_short_or_changed_anywhere_is_ignored() {
        let home = tempfile::tempdir().unwrap();
        let cache = cache_in(home.path(), "driver");
        let entry = cache.entry(&[b"source"]);
        entry.store(b"binary");
        let whole = fs::read(entry.path()).unwrap();
        for position in 0..whole.len() {
            let mut changed = whole.clone();
            changed[position] ^= 1;
            for damaged in [&whole[..position], &changed] {
                fs::write(entry.path(), damaged).unwrap();
                assert_eq!(entry.load(), None);
            }
        }
        entry.store(b"rebuilt");
        assert_eq!(entry.load().unwrap(), b"rebuilt");
    }

    #[test]
    fn a_cache_that_cannot_be_written_stays_empty() {
        let not_a_folder = tempfile::NamedTempFile::new().unwrap();
        let cache = cache_in(not_a_folder.path(), "driver");
        cache.entry(&[b"source"]).store(b"binary");
        assert_eq!(cache.entry(&[b"source"]).load(), None);
    }

    #[test]
    fn readers_see_a_whole_binary_while_writers_contend() {
        let home = tempfile::tempdir().unwrap();
        let cache = cache_in(home.path(), "driver");
        let entry = &cache.entry(&[b"source"]);
        std::thread::scope(|scope| {
            for writer in 0..8 {
                scope.spawn(move || {
                    for _ in 0..20 {
                        entry.store(&[writer; 5000]);
                        let found = entry.load().unwrap();
                        assert_eq!(found, [found[0]; 5000]);
                    }
                });
            }
        });
        assert_eq!(fs::read_dir(&cache.folder).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn only_the_owner_may_write_and_a_folder_open_to_others_is_not_read() {
        use std::os::unix::fs::PermissionsExt;
        let home = tempfile::tempdir().unwrap();
        let cache = cache_in(home.path(), "driver");
        let entry = cache.entry(&[b"source"]);
        entry.store(b"binary");
        let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(&cache.folder), mode(&entry.path())), (0o700, 0o600));
        fs::set_permissions(&cache.folder, fs::Permissions::from_mode(0o777)).unwrap();
        assert_eq!(entry.load(), None);
    }
}
