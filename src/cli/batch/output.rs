//! Where results go.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;

use super::grader::Record;
use super::resume::{self, Tasks};
use super::tally::Tally;
use crate::cli::failure::Failure;
use crate::cli::harmless_json::HarmlessJson;

pub struct Output {
    name: PathBuf,
    writer: BufWriter<Box<dyn Write>>,
    is_terminal: bool,
}

impl Output {
    pub fn stdout() -> Self {
        Self::new(Path::new("stdout"), io::stdout())
    }

    /// A file that is new or empty, or a device or a pipe.
    pub fn create(path: &Path) -> Result<Self, Failure> {
        if fs::metadata(path).is_ok_and(|it| !it.is_file()) {
            let stream = File::options().write(true).open(path);
            let stream = stream.map_err(|error| Failure::file(path, error))?;
            return Ok(Self::new(path, stream));
        }
        let file = open_locked(path)?;
        if file.metadata().is_ok_and(|it| it.len() == 0) {
            return Ok(Self::new(path, file));
        }
        let cause = "the file exists; go on from its results with --resume, or remove it";
        Err(Failure::file(path, io::Error::other(cause)))
    }

    /// Also counts the results that the file has, and takes their tasks from `tasks`.
    pub fn resume(path: &Path, tasks: Tasks) -> Result<(Self, Tally), Failure> {
        if fs::metadata(path).is_ok_and(|it| !it.is_file()) {
            let cause = "--resume needs a regular file";
            return Err(Failure::file(path, io::Error::other(cause)));
        }
        let file = open_locked(path)?;
        let tally = resume::skip_done(&file, path, tasks)?;
        Ok((Self::new(path, file), tally))
    }

    /// Returns `false` if the reader has left.
    pub fn write(&mut self, record: &Record, bar: &ProgressBar) -> Result<bool, Failure> {
        let writer = &mut self.writer;
        let written = match self.is_terminal {
            true => bar.suspend(|| write_line(writer, record).and_then(|()| writer.flush())),
            false => write_line(writer, record),
        };
        self.has_reader(written)
    }

    /// Returns `false` if the reader has left.
    pub fn flush(&mut self) -> Result<bool, Failure> {
        let flushed = self.writer.flush();
        self.has_reader(flushed)
    }

    fn has_reader(&self, written: io::Result<()>) -> Result<bool, Failure> {
        match written {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
            Err(error) => Err(Failure::file(&self.name, error)),
        }
    }

    fn new(name: &Path, writer: impl Write + IsTerminal + 'static) -> Self {
        Self {
            name: name.to_owned(),
            is_terminal: writer.is_terminal(),
            writer: BufWriter::with_capacity(64 << 10, Box::new(writer)),
        }
    }
}

fn write_line(writer: &mut impl Write, record: &Record) -> io::Result<()> {
    serde_json::to_writer(HarmlessJson(&mut *writer), record)?;
    writer.write_all(b"\n")
}

/// Two commands that wrote to one file would double its results.
fn open_locked(path: &Path) -> Result<File, Failure> {
    let file = File::options()
        .read(true)
        .append(true)
        .create(true)
        .open(path);
    let file = file.map_err(|error| Failure::file(path, error))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            let cause = "another batch is writing to the file; wait for it, or stop it";
            Err(Failure::file(path, io::Error::other(cause)))
        }
        // Some file systems have no locks.
        Ok(()) | Err(TryLockError::Error(_)) => Ok(file),
    }
}
