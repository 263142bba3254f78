//! Reads recordings into a model, in one pass over each.

mod builder;
mod enqueue;
mod kernels;
mod lanes;
mod process;
mod roles;
mod run;
mod running;
mod timing;

use builder::Builder;
use clscope_record::{Error, Recording, Run};
use run::RunReader;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::explain::shapes::Saved;
use crate::explain::stored::LaunchKey;
use crate::model::{Keep, Model};
use crate::{advice, explain};

/// Builds the model of `recordings`, which are aligned by their hosts' wall clocks. `progress` is told how many
/// of all their [`bytes`](Recording::bytes) have been read.
pub fn load(recordings: &[Recording], keep: Keep, progress: &mut dyn FnMut(u64)) -> Result<Model, Error> {
    let Builder { mut model, totals, mut advice, explained, .. } = read(recordings, keep, progress)?;
    label_processes(&mut model);
    totals.finish(&mut model);
    explain::apply(&mut model, &explained, &mut advice);
    model.advice = advice::merge(&model, advice);
    Ok(model)
}

/// The indices of those of `candidates` that a run of `--explain` should count, the most important first.
pub fn choose_launches(recording: Recording, candidates: &[(LaunchKey, Saved)]) -> Result<Vec<usize>, Error> {
    let Builder { model, explained, .. } = read(&[recording], Keep::Totals, &mut |_| ())?;
    Ok(explained.first().map(|run| run.shapes.choose(&model, candidates)).unwrap_or_default())
}

fn read(recordings: &[Recording], keep: Keep, progress: &mut dyn FnMut(u64)) -> Result<Builder, Error> {
    let mut recordings: Vec<_> = recordings.iter().collect();
    recordings.sort_by_key(|recording| recording.run.description.rank);
    let start_unix_ns = recordings.iter().map(|recording| recording.run.start_unix_ns()).min().unwrap_or(0);
    let mut builder = Builder::new(start_unix_ns, keep);
    let mut bytes_before = 0;
    for (recording, label) in recordings.iter().zip(labels(&recordings)) {
        let mut reader = RunReader::new(&mut builder, &recording.run, label);
        let integrity = recording.read_while(
            |origin, event| reader.event(origin, event),
            |bytes| {
                progress(bytes_before + bytes);
                true
            },
        )?;
        reader.finish(&integrity);
        bytes_before += recording.bytes();
    }
    Ok(builder)
}

/// Labels the recordings by rank if that tells them all apart, else by the name of the folder, else by its path.
fn labels(recordings: &[&Recording]) -> Vec<String> {
    let distinct = |label: fn(&Run) -> Option<String>| {
        let labels: Vec<_> =
            recordings.iter().map(|recording| label(&recording.run)).collect::<Option<_>>()?;
        (FxHashSet::from_iter(&labels).len() == labels.len()).then_some(labels)
    };
    distinct(|run| Some(format!("rank {}", run.description.rank?)))
        .or_else(|| distinct(|run| Some(run.folder().file_stem()?.to_string_lossy().into_owned())))
        .unwrap_or_else(|| {
            recordings.iter().map(|recording| recording.run.folder().display().to_string()).collect()
        })
}

fn label_processes(model: &mut Model) {
    for processes in model.processes.chunk_by_mut(|one, other| one.run == other.run) {
        let is_alone = processes.len() == 1;
        // A process keeps its id across `exec`.
        let mut uses: FxHashMap<u32, u32> = FxHashMap::default();
        for process in processes {
            let run = &model.runs[process.run as usize].label;
            let use_number = uses.entry(process.pid).and_modify(|count| *count += 1).or_insert(1);
            let pid = match use_number {
                1 => format!("pid {}", process.pid),
                _ => format!("pid {}.{use_number}", process.pid),
            };
            process.label = match model.runs.len() {
                1 => pid,
                _ if is_alone => run.clone(),
                _ => format!("{run} {pid}"),
            };
        }
    }
}
