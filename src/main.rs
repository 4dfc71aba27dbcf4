use dsh_watch::system::allocator::Explaining;

#[global_allocator]
static ALLOCATOR: Explaining = Explaining;

fn main() -> std::process::ExitCode {
    dsh_watch::cli::main()
}
