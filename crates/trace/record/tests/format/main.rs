//! Writes recordings, harms them, and reads them back.

mod damage;
mod round_trip;
mod sample;
