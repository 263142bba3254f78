//! Findings as data, and their grouping, suppression and rendering.
