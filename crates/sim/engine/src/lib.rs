//! Runs and checks a launch.
