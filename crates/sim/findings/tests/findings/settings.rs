//! Settings from variables.

use clscope_findings::Settings;
use clscope_findings::settings::STAND_IN_VARIABLE;

fn read(variables: &[(&str, &str)]) -> Result<Settings, String> {
    let lookup =
        |wanted: &str| variables.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.into());
    Settings::from_variables(&lookup).map_err(|error| error.to_string())
}

#[test]
fn clscopes_variables_win_over_oclgrinds() {
    let settings = read(&[
        ("OCLGRIND_MAX_ERRORS", "overridden, so never read"),
        ("CLSCOPE_MAX_ERRORS", "5"),
        ("OCLGRIND_QUICK", "1"),
        ("CLSCOPE_QUICK", "0"),
        ("OCLGRIND_DATA_RACES", "1"),
        ("CLSCOPE_NO_DATA_RACES", "1"),
        ("OCLGRIND_GLOBAL_MEM_SIZE", "2G"),
        ("CLSCOPE_LOG", ""),
    ]);
    let expected =
        Settings { max_errors: 5, data_races: false, global_mem_size: Some(2 << 30), ..Settings::standard() };
    assert_eq!(settings, Ok(expected));
}

#[test]
fn the_stand_in_checks_only_what_is_asked_for() {
    let settings =
        read(&[(STAND_IN_VARIABLE, "1"), ("OCLGRIND_UNINITIALIZED", "1"), ("CLSCOPE_NO_DATA_RACES", "0")]);
    assert_eq!(settings, Ok(Settings { uninitialized: true, ..Settings::oclgrind() }));
}

#[test]
fn kernels_are_chosen_by_globs() {
    let settings = read(&[("CLSCOPE_KERNEL", "sum*, scan")]).unwrap();
    assert_eq!(["sum2", "scan", "scan2"].map(|name| settings.checks_kernel(name)), [true, true, false]);
}

#[test]
fn a_bad_value_is_named() {
    for (name, value, cause) in [
        ("OCLGRIND_NUM_THREADS", "0", "from 1 to 4096"),
        ("CLSCOPE_GLOBAL_MEM_SIZE", "99999999999G", "whole number"),
        ("CLSCOPE_QUICK", "maybe", "expected 1 or 0"),
        ("CLSCOPE_SUB_GROUP_SIZE", "3", "power of two"),
        ("CLSCOPE_KERNEL", "[", "pattern"),
    ] {
        let error = read(&[(name, value)]).unwrap_err();
        assert!(
            error.starts_with(&format!("bad value `{value}` for {name}: ")) && error.contains(cause),
            "{error}"
        );
    }
}
