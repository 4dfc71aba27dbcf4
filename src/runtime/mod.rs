//! Tasks, the terminal and signals. It feeds the engines and carries out what they ask.

pub mod connect;
pub mod console;
pub mod judge;
pub mod rules;
pub mod supervisor;
