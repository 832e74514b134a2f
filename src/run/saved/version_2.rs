//! Reads the layout of versions 1 and 2, which hold one paused run and no session.

use super::{Journal, Pause, Saved, Start};
use crate::value::Value;
use crate::value::codec::{Reader, Result, Writer};

pub fn read(reader: &mut Reader) -> Result<Saved> {
    let mut start = Start::default();
    start.request.limits = reader.limits()?;
    start.take_code_and_inputs(reader)?;
    start.take_functions(reader)?;
    start.take_files(reader)?;
    let environment = &mut start.request.environment;
    environment.folders = reader.each(Reader::take)?;
    (environment.seed, environment.now) = (Some(reader.take()?), reader.take()?);
    environment.is_recorded = true;
    let journal = Journal(Writer(reader.blob()?.to_vec()));
    let waiting = vec![(reader.take()?, Value::None)];
    Ok(Saved {
        start,
        journal,
        pause: Pause::take_rest(waiting, reader)?,
        ..Saved::default()
    })
}
