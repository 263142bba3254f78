//! The rules of SARIF that its schema does not express.

use clscope_findings::Settings;
use serde_json::Value;

use crate::{Run, failed_call};

#[test]
fn braces_are_no_placeholders_and_a_result_without_a_line_names_the_program() {
    let run = Run::new(Settings::standard());
    run.report(failed_call("{0} is not a format"));
    run.json();
    let log: Value = serde_json::from_str(&run.read("sarif")).unwrap();
    let result = &log["runs"][0]["results"][0];
    assert_eq!(
        result["message"]["text"],
        "`clCreateBuffer` failed with CL_INVALID_VALUE: {{0}} is not a format"
    );
    let program = std::env::current_exe().unwrap();
    let uri = result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].as_str().unwrap();
    assert_eq!(uri.rsplit('/').next(), program.file_name().unwrap().to_str());
}
