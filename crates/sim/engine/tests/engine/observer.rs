//! What an observer hears and sees.

use std::sync::{LazyLock, Mutex};

use clscope_engine::observe::{Event, Holding, Observer, View};
use clscope_engine::{Engine, Launch, NdRange, Outcome, Program};
use clscope_findings::{Detail, Kind, Severity, Space};

use crate::{bound, buffer, found, program};

static PROGRAM: LazyLock<Program> = LazyLock::new(|| {
    program(
        "void put(global int *p, int at) { p[at] = at; }
        kernel void k(global int *out) {
          int pair[2], id = get_global_id(0);
          pair[id & 1] = 7;
          barrier(CLK_LOCAL_MEM_FENCE);
          put(out, id);
        }",
    )
});

struct Watcher<F>(Mutex<F>, bool);

impl<F: FnMut(&Event<'_>, &mut dyn View) + Send> Observer for Watcher<F> {
    fn notify(&self, event: &Event<'_>, view: &mut dyn View) {
        self.0.lock().unwrap()(event, view);
    }

    fn one_at_a_time(&self) -> bool {
        self.1
    }
}

/// Runs two groups of two, of which the last work-item writes out of bounds.
fn watch(alone: bool, notify: impl FnMut(&Event<'_>, &mut dyn View) + Send) -> Outcome {
    let (watcher, arguments) = (Watcher(Mutex::new(notify), alone), bound(&[&buffer(&[0; 3])]));
    Engine::new().run(&Launch {
        observer: Some(&watcher),
        ..Launch::new(&PROGRAM, 0, NdRange::linear(4, 2), &arguments)
    })
}

fn story(alone: bool) -> String {
    let mut story = Vec::new();
    watch(alone, |event, view| {
        let items: String =
            view.active().iter().map(|&member| view.work_item(member).global[0].to_string()).collect();
        story.push(match event {
            Event::GroupBegin([group, ..]) => format!("({group}"),
            Event::GroupEnd([group, ..]) => format!("{group})"),
            Event::ItemsBegin => format!("begin{items}"),
            Event::ItemsEnd => format!("end{items}"),
            Event::Barrier { .. } => "barrier".into(),
            Event::Access { space: Space::Global, size: 4, .. } => format!("write{items}"),
            Event::Finding(_) => format!("fault{items}"),
            _ => return,
        });
    });
    story.join(" ")
}

#[test]
fn events_come_for_a_batch_or_for_one_work_item_at_a_time() {
    assert_eq!(story(false), "(0 (1 begin0123 barrier barrier fault3 write012 end0123 0) 1)");
    assert_eq!(
        story(true),
        "(0 begin0 begin1 barrier write0 end0 write1 end1 0) (1 begin2 begin3 barrier write2 end2 fault3 end3 1)"
    );
}

#[test]
fn at_a_finding_the_stack_variables_and_definedness_can_be_read() {
    let named =
        |name: &str| PROGRAM.module().variables.iter().find(|(_, variable)| variable.name == name).unwrap().0;
    let mut looked = false;
    watch(true, |event, view| {
        let (Event::Finding(_), &[member]) = (event, view.active()) else { return };
        assert!(view.stack(member).iter().map(|frame| frame.location.line).eq([1, 6]));
        assert_eq!(view.stack(member - 1), []);
        let Some(Holding::Value(id)) = view.variable(member, named("id")) else { panic!() };
        assert_eq!((id.components[0].value, id.components[0].undefined), (3, 0));
        let Some(Holding::Address(pair)) = view.variable(member, named("pair")) else { panic!() };
        assert_eq!(view.read(member, pair + 3, 2), Some(vec![(0, 0xff), (7, 0)]));
        assert_eq!(view.read(member, pair + 7, 2), None);
        looked = true;
    });
    assert!(looked);
}

#[test]
fn an_observer_can_report_and_end_the_launch() {
    let outcome = watch(false, |event, view| {
        if let Event::Access { space: Space::Private, .. } = event {
            let (plugin, message) = ("test".into(), "enough".into());
            view.report(view.active()[0], Detail::Plugin { plugin, severity: Severity::Error, message });
            view.abort();
        }
    });
    assert_eq!((found(&outcome), outcome.aborted), (vec![(Kind::Plugin, 4)], true));
}
