use leadhand::adapters::keeper;
use std::process::ExitCode;

fn main() -> ExitCode {
    // A keeper runs for every step, so it starts nothing that it does not need.
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    if let Some(status) = keeper::main(&arguments) {
        return status;
    }
    leadhand::cli::main()
}
