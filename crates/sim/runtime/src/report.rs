//! A finding on its way to the reporter, with the host calls that led to it.

use std::hash::BuildHasher;
use std::sync::Arc;

use clscope_findings::{
    Cause, Detail, Evidence, Finding, HeldFinding, HostRole, HostSite, Launch, Mistake, Outcome, RunningTest,
    Subject,
};
use clscope_source::SourceMap;
use rustc_hash::FxBuildHasher;

use crate::call_site::CallSite;
use crate::executable::Executable;
use crate::label::Label;
use crate::{host_rules, process, threads, tools};

/// A finding, with what can be looked up if it turns out to be new.
pub struct Report {
    finding: Finding,
    evidence: LazyEvidence,
}

/// What the reporter needs only for a new finding, and what would be slow to work out for each repeat.
#[derive(Default)]
struct LazyEvidence {
    sites: Vec<(HostRole, CallSite)>,
    executable: Option<Arc<Executable>>,
}

impl Report {
    /// A fault of the host program.
    pub fn new(detail: Detail) -> Self {
        Self { finding: Finding::on_host(detail), evidence: LazyEvidence::default() }
    }

    /// A fault in a kernel of `executable`.
    pub fn in_kernel(finding: Finding, executable: &Arc<Executable>) -> Self {
        Self { finding, evidence: LazyEvidence { sites: Vec::new(), executable: Some(executable.clone()) } }
    }

    /// Names the launch.
    pub fn in_launch(mut self, kernel: &str, number: u64) -> Self {
        self.finding.launch = Some(Launch { kernel: kernel.to_owned(), number });
        self
    }

    /// Adds a call that led to the fault.
    pub fn site(mut self, role: HostRole, site: &CallSite) -> Self {
        self.evidence.sites.push((role, site.clone()));
        self
    }

    /// Adds the call that created an object and, for a use after free, the one that released it.
    pub fn about(mut self, object: Option<&Arc<Label>>) -> Self {
        let Some(label) = object else { return self };
        self = self.site(HostRole::Created, &label.created);
        match label.released.get() {
            Some(site) if matches!(self.finding.detail, Detail::UseAfterFree { .. }) => {
                self.site(HostRole::Released, site)
            }
            _ => self,
        }
    }

    /// Adds a line of explanation.
    pub fn note(mut self, note: String) -> Self {
        self.finding.notes.push(note);
        self
    }

    /// Marks it as one of a habit that has this name, so that all its places are printed as one report.
    pub fn habit(mut self, name: &str) -> Self {
        let subject = Subject::Code(FxBuildHasher.hash_one(name));
        self.finding.cause = Some(Cause { mistake: Mistake::Code, subject });
        self
    }

    /// Hands the finding to the reporter, unless it is advice about a call that the user did not write.
    pub fn send(self) {
        let is_advice = matches!(self.finding.detail, Detail::Suspicious { .. });
        if !(is_advice && self.evidence.sites.first().is_some_and(|(_, site)| site.is_by_sycl_runtime())) {
            self.submit();
        }
    }

    /// Hands it over as a finding that can be withdrawn.
    pub fn hold(self) -> HeldFinding {
        threads::with_large_stack(|| process::reporter().hold(self.finding, &self.evidence))
    }

    /// Like [`Self::send`], and says what became of the finding.
    pub fn submit(self) -> Outcome {
        Self::submit_all(vec![self], &|_| {})[0]
    }

    /// Hands over findings that were made together, so that those of one cause are printed as one report.
    /// `examine` can add to each that is new.
    pub fn submit_all(reports: Vec<Self>, examine: &(dyn Fn(&mut Finding) + Sync)) -> Vec<Outcome> {
        if reports.is_empty() {
            return Vec::new();
        }
        reports.iter().for_each(|report| host_rules::note(&report.finding));
        threads::with_large_stack(|| {
            let reporter = process::reporter();
            let (findings, evidence): (Vec<_>, Vec<_>) =
                reports.into_iter().map(|report| (report.finding, report.evidence)).unzip();
            let copies = if tools::is_watched() { findings.clone() } else { Vec::new() };
            let outcomes =
                reporter.report_all(findings.into_iter().zip(evidence.iter().map(|it| it as _)), examine);
            for (mut copy, _) in copies.into_iter().zip(&outcomes).filter(|(_, it)| **it == Outcome::New) {
                reporter.grade(&mut copy);
                tools::finding(&copy);
            }
            outcomes
        })
    }
}

impl Evidence for LazyEvidence {
    fn program(&self) -> u64 {
        self.executable.as_ref().map_or(0, |executable| executable.identity)
    }

    fn callers(&self) -> u64 {
        FxBuildHasher.hash_one(&self.sites)
    }

    fn test(&self) -> Option<&RunningTest> {
        self.sites.iter().find(|(role, _)| matches!(role, HostRole::Call | HostRole::Launch))?.1.test()
    }

    fn sources(&self) -> Option<Arc<SourceMap>> {
        Some(self.executable.as_ref()?.provenance().map.clone())
    }

    fn host_sites(&self, _: &Finding) -> Vec<HostSite> {
        self.sites.iter().filter_map(|(role, site)| site.describe(*role)).collect()
    }
}
