//! What the reader knows of the whole program while it translates one function after another.

use clscope_device::DeviceProfile;

use super::globals::Globals;
use super::link::{Linked, Symbol};
use crate::lowering::builtins::Builtins;
use crate::lowering::requests::Requests;

pub(super) struct Program<'a> {
    pub device: &'a DeviceProfile,
    pub linked: Linked<'a>,
    pub globals: Globals<'a>,
    pub builtins: Builtins<'a>,
    pub functions: Requests<Symbol>,
}

impl<'a> Program<'a> {
    pub fn new(linked: Linked<'a>, device: &'a DeviceProfile) -> Self {
        let (globals, builtins) = Default::default();
        Self { device, linked, globals, builtins, functions: Requests::new() }
    }
}
