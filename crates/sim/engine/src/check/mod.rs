//! The checkers' own state and rules, apart from the interpreter that feeds them.

pub(crate) mod order;
pub(crate) mod race;
pub(crate) mod releases;
pub(crate) mod shadow;
pub(crate) mod stamp;
pub(crate) mod undefined;
