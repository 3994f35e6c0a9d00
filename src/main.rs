/// A gate is many small allocations that cross threads, on which the system's allocator spends a fifth of the CPU.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    signoff::main()
}
