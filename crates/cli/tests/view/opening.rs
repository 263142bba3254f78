//! When `view` starts a browser.

use clscope_testkit::Run;

use crate::recorded;

#[test]
fn a_browser_starts_only_for_a_terminal_with_a_display() {
    let sandbox = recorded(&["a.clscope"]);
    sandbox.write("bin/xdg-open", "#!/bin/sh\necho \"${1##*/}\" > opened\n");
    // `script` gives a command a terminal. The last run is the only one that should open its page, and reading
    // the pipe waits for that.
    let script = r#"
        chmod +x bin/xdg-open; mkfifo opened; exec 3<> opened; PATH=$PWD/bin:$PATH; unset WAYLAND_DISPLAY
        DISPLAY=:9 clscope view -o no-terminal.html
        DISPLAY= script -qec 'clscope view -o no-display.html' /dev/null
        DISPLAY=:9 script -qec 'clscope view --no-open -o not-wanted.html' /dev/null
        DISPLAY=:9 script -qec 'clscope view -o wanted.html' /dev/null
        read -t 60 -u 3 first; echo "opened $first"
    "#;
    sandbox.shell(script).run().expect_stdout("opened wanted.html");
}
