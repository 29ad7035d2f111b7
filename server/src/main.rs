//! The `headway` binary: command line, page rendering and embedded assets. It holds no business
//! rules; those are the gateway's and the model's.

mod cli;
mod web;

fn main() -> std::process::ExitCode {
    cli::main()
}
