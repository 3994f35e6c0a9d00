use secrecy::ExposeSecret;
use tempfile::TempDir;

use super::*;

async fn read(folder: &TempDir, source: &str) -> Result<String, String> {
    let config = Config::parse(&format!("secrets.KEY = {{ {source} }}"), folder.path()).unwrap();
    let secret = config.secrets.read("KEY").await.map_err(|error| error.to_string())?;
    Ok(secret.expose_secret().to_owned())
}

#[tokio::test]
async fn a_file_is_read_afresh_and_without_what_an_editor_adds() {
    let folder = TempDir::new().unwrap();
    let config = Config::parse("secrets.KEY.file = 'key'", folder.path()).unwrap();
    for (saved, value) in [("first\n", "first"), ("\u{feff}second\r\n", "second")] {
        std::fs::write(folder.path().join("key"), saved).unwrap();
        assert_eq!(config.secrets.read("KEY").await.unwrap().expose_secret(), value);
    }
}

#[tokio::test]
async fn a_command_runs_in_the_file_s_folder() {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("key"), "minted\n").unwrap();
    assert_eq!(read(&folder, "command = ['cat', 'key']").await.unwrap(), "minted");
}

#[tokio::test]
async fn an_unreadable_secret_is_named_with_the_cause_and_no_output() {
    let folder = TempDir::new().unwrap();
    for (source, cause) in [
        ("env = 'SIGNOFF_NEVER_SET'", "set the variable SIGNOFF_NEVER_SET or SIGNOFF_NEVER_SET_FILE"),
        ("file = 'missing'", "missing: No such file"),
        ("command = ['true']", "printed nothing"),
        ("command = ['sleep', '60'], timeout = '20ms'", "did not finish within 20ms"),
        ("command = ['sh', '-c', 'echo sk_live; echo sk_live >&2; exit 3']", "exit status: 3"),
    ] {
        let error = read(&folder, source).await.unwrap_err();
        assert!(error.contains("KEY") && error.contains(cause) && !error.contains("sk_live"), "{error}");
    }
}
