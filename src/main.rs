use leadhand::adapters::keeper;
use std::{path::Path, process::ExitCode};

fn main() -> ExitCode {
    // A keeper runs for every step, so it starts nothing that it does not need.
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    if let [command, step_folder] = &arguments[..]
        && command == keeper::COMMAND
    {
        return keeper::main(Path::new(step_folder));
    }
    ExitCode::SUCCESS
}
