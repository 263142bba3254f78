//! Links the simulator as a stand-in for the loader.

fn main() -> std::io::Result<()> {
    clscope_loader::linking::stand_in()
}
