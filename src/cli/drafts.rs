//! Drafts: hidden files that take an output's place once they are whole. Ctrl-C removes them.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use tempfile::NamedTempFile;

/// The status of a process that SIGINT has ended, as shells report it.
const INTERRUPTED: i32 = 130;

/// Every draft so far. One that has been kept or dropped is no longer at its path.
static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn paths() -> MutexGuard<'static, Vec<PathBuf>> {
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Who hears of Ctrl-C, if it is not to end the process.
static LISTENER: Mutex<Option<Sender<()>>> = Mutex::new(None);

fn handle_interrupts() {
    static HANDLER: Once = Once::new();
    // Where no handler can be set, outputs are still whole, and only a draft is left behind.
    HANDLER.call_once(|| _ = ctrlc::set_handler(on_interrupt));
}

/// Until what this gives is dropped, Ctrl-C only sends to it.
#[cfg(feature = "serve")]
pub(super) fn interrupts() -> std::sync::mpsc::Receiver<()> {
    let (sender, receiver) = std::sync::mpsc::channel();
    *LISTENER.lock().unwrap_or_else(PoisonError::into_inner) = Some(sender);
    handle_interrupts();
    receiver
}

pub(super) fn beside(path: &Path) -> io::Result<NamedTempFile> {
    handle_interrupts();
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let mut paths = paths();
    // Created as any new file is, so that the user's umask sets its permissions.
    let draft = tempfile::Builder::new().prefix(".brokersim").make_in(folder, |draft| File::create_new(draft))?;
    paths.push(draft.path().to_owned());
    Ok(draft)
}

fn on_interrupt() {
    let listener = LISTENER.lock().unwrap_or_else(PoisonError::into_inner);
    if listener.as_ref().is_some_and(|listener| listener.send(()).is_ok()) {
        return;
    }
    let paths = paths();
    paths.iter().for_each(|path| _ = fs::remove_file(path));
    std::process::exit(INTERRUPTED);
}
