fn main() -> std::process::ExitCode {
    dsh_watch::cli::main()
}
