//! Which file `view` writes, and which it refuses to.

use clscope_testkit::Run;

use crate::recorded;

#[test]
fn the_page_is_named_after_what_it_shows() {
    let sandbox = recorded(&["old.clscope", "new.v2.clscope"]);
    for (args, page, shown) in [
        (&["view"][..], "new.v2.html", "ranges new.v2.clscope"),
        (&["view", "old.clscope/"], "old.html", "ranges old.clscope"),
        (&["view", "old.clscope", "new.v2.clscope"], "old-all.html", "2 recordings"),
        (&["view", "--to", "30ms", "old.clscope"], "old-part.html", r#""span":[0,30000000]"#),
        (&["view", "-o", "%q{PAGE}.html", "old.clscope"], "chosen.html", "ranges old.clscope"),
    ] {
        sandbox.clscope(args).env("PAGE", "chosen").run().expect_status(0).expect_stderr(page);
        assert!(sandbox.read(page).contains(shown), "{page} lacks {shown}");
    }
}

#[test]
fn only_an_earlier_page_is_replaced() {
    let sandbox = recorded(&["a.clscope"]);
    for _ in 0..2 {
        sandbox.clscope(&["view", "-o", "page.html"]).run().expect_status(0);
    }
    sandbox.write("a.html", "<!doctype html>mine");
    sandbox.clscope(&["view"]).run().expect_status(2).expect_stderr("will not replace a.html");
    assert_eq!(sandbox.read("a.html"), "<!doctype html>mine");

    for output in ["sample", "a.clscope", "a.clscope/run"] {
        sandbox.clscope(&["view", "-o", output]).run().expect_status(2).expect_stderr("will not");
    }
    sandbox.clscope(&["report", "a.clscope"]).run().expect_status(0);
}

#[test]
fn bad_input_is_named_and_leaves_no_page() {
    let sandbox = recorded(&["a.clscope"]);
    for (args, cause) in [
        (&["view", "missing.clscope"][..], "missing.clscope"),
        (&["view", "--from", "2", "--to", "1"], "--to must be later"),
        (&["view", "--from", "3600"], "past the end of the run"),
        (&["view", "--from", "soon"], "such as 1.5 or 200ms"),
        (&["view", "-o", "no/such/folder.html"], "cannot write no/such/folder.html"),
    ] {
        sandbox.clscope(args).run().expect_status(2).expect_stderr(cause);
    }
    assert_eq!(sandbox.shell("ls").run().stdout, "a.clscope\nsample\n");
}

#[test]
fn the_page_refers_to_nothing_outside_itself() {
    let sandbox = recorded(&["a.clscope"]);
    sandbox.clscope(&["view"]).run().expect_status(0);
    let page = sandbox.read("a.html");
    for reference in ["http:", "https:", " src=\"", "url(", "\nimport "] {
        assert!(!page.contains(reference), "the page has `{reference}`");
    }
}
