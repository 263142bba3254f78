//! Host call stacks and their symbols.
