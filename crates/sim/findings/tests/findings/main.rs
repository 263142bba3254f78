//! Reporting, from a finding to the files that a run leaves.

mod grouping;
mod messages;
mod sarif;
mod suppressions;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use clscope_findings::{
    Access, AccessKind, Bounds, Completion, Detail, Evidence, Finding, Frame, Launch, Location,
    LogReplacement, Object, ObjectKind, Outcome, Outputs, RaceScope, Reporter, Session, Site, Space,
    WorkItem,
};
use clscope_settings::Settings;
use clscope_source::SourceMap;
use tempfile::TempDir;

/// A program's only source file, which also serves as its identity.
struct Source<'a>(&'a str);

impl Evidence for Source<'_> {
    fn program(&self) -> u64 {
        self.0.bytes().map(u64::from).sum()
    }

    fn sources(&self) -> Option<Arc<SourceMap>> {
        Some(Arc::new(SourceMap::new([("vecadd.cl".to_owned(), Some(self.0.into()))], None)))
    }
}

const VECADD: Source =
    Source("kernel void vecadd(...)\n{\n  int i = get_global_id(0);\n  c[i] = a[i] + b[i];\n}\n");

/// A session with one reporter, whose findings are printed to a log.
struct Run {
    folder: TempDir,
    settings: Settings,
    session: Session,
    outputs: Outputs,
    reporter: Reporter,
}

impl Run {
    fn new(settings: Settings) -> Self {
        let folder = TempDir::new().unwrap();
        let file = |name: &str| Some(folder.path().join(name));
        let (log, findings, gen_suppressions) = (file("log"), file("findings"), file("generated"));
        let mut settings = Settings { log, findings, gen_suppressions, sarif: file("sarif"), ..settings };
        let session = Session::start(&mut settings).unwrap();
        let outputs =
            Outputs::for_launcher(&mut settings, &[], session.address().folder(), LogReplacement::AtStart)
                .unwrap();
        let reporter = Reporter::in_session(&settings, session.address()).unwrap();
        Self { folder, settings, session, outputs, reporter }
    }

    fn report(&self, finding: Finding) -> Outcome {
        self.reporter.report(finding, &VECADD)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn json(&self) -> Vec<serde_json::Value> {
        assert!(self.outputs.write(&self.session.summary(), Completion::Ran).is_empty());
        self.read("findings").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn site(line: u32, column: u32) -> Site {
    let frame = Frame { function: "vecadd".into(), location: Location::new("vecadd.cl", line, column) };
    Site {
        stack: vec![frame],
        wrappers: Vec::new(),
        work_item: Some(WorkItem { global: [16, 0, 0], local: [0; 3], group: [1, 0, 0] }),
    }
}

fn in_launch(detail: Detail, site: Site) -> Finding {
    Finding { launch: Some(Launch { kernel: "vecadd".into(), number: 1 }), ..Finding::new(detail, site) }
}

fn buffer() -> Object {
    let (kind, space) = (ObjectKind::Buffer, Space::Global);
    Object { name: "c".into(), kind, space, size: 64, element_size: Some(4), declared: None, id: None }
}

fn access(kind: AccessKind, offset: i64) -> Access {
    Access { kind, space: Space::Global, size: 4, address: 0x1000_u64.wrapping_add_signed(offset), offset }
}

fn overflow(site: Site, offset: i64) -> Finding {
    let access = access(AccessKind::Write, offset);
    in_launch(Detail::OutOfBounds { access, object: Some(buffer()), bounds: Bounds::Outside }, site)
}

fn race((kind, line): (AccessKind, u32), (other_access, other_line): (AccessKind, u32)) -> Finding {
    let (access, other, scope) = (access(kind, 8), site(other_line, 3), RaceScope::SameGroup);
    let detail = Detail::DataRace { access, object: buffer(), other_access, other, scope, harmless: None };
    let mut finding = in_launch(detail, site(line, 3));
    finding.orient_race(None);
    finding
}

fn failed_call(reason: &str) -> Finding {
    Finding::on_host(Detail::Api {
        function: "clCreateBuffer".into(),
        error: "CL_INVALID_VALUE".into(),
        reason: reason.into(),
    })
}
