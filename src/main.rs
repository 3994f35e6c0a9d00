fn main() -> std::process::ExitCode {
    signoff::main()
}
