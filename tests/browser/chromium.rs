//! Opens a page in headless Chromium: `chromium` on the `PATH`, or the program that `CHROMIUM` names.

use std::path::Path;
use std::time::Duration;

/// It keeps Chromium off the network, and has it log the page's console to standard error.
const FLAGS: [&str; 10] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--allow-file-access-from-files",
    "--enable-logging=stderr",
    "--virtual-time-budget=10000",
];

/// What a page had become once it was loaded and its timers had run.
pub struct Visit {
    pub dom: String,
    /// Every console message: errors, warnings and refused loads, and the page's own logging.
    pub console: Vec<String>,
    /// What the script returned, or `null` with no script.
    pub value: serde_json::Value,
}

/// Opens `page` in a frame `width` pixels wide.
///
/// `script` is the body of an async function that is called once the page has loaded, with the
/// page's `window` and `document`. It runs outside the page, so the page's content security policy
/// does not apply to it. What it throws ends up in the console.
pub fn visit(page: &Path, width: u32, script: Option<&str>) -> Visit {
    let scratch = tempfile::tempdir().unwrap();
    std::fs::copy(page, scratch.path().join("page.html")).unwrap();
    let host = scratch.path().join("host.html");
    std::fs::write(&host, host_page(width, script.unwrap_or(""))).unwrap();

    let mut chromium = assert_cmd::Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    chromium.args(FLAGS).arg(format!("--user-data-dir={}", scratch.path().join("profile").display()));
    chromium.args(is_root(&host).then_some("--no-sandbox")).arg("--dump-dom").arg(&host);
    let output = chromium.timeout(Duration::from_secs(180)).output().expect("Chromium is installed; see .ci/browser");

    let (dumped, log) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let answer = dumped.split_once("<output>").and_then(|(_, rest)| rest.split_once("</output>"));
    let answer = answer.and_then(|(json, _)| serde_json::from_str(json).ok());
    let (dom, value) =
        answer.unwrap_or_else(|| panic!("{} did not load, or the script did not end:\n{log}", page.display()));
    Visit { dom, console: log.lines().filter(|line| line.contains(":CONSOLE")).map(String::from).collect(), value }
}

/// A page that frames the real one, and prints its DOM and the script's value as JSON. The
/// characters that HTML would escape are written as JSON escapes.
fn host_page(width: u32, script: &str) -> String {
    format!(
        r#"<!DOCTYPE html><meta charset="utf-8"><output></output>
<iframe src="page.html" style="width:{width}px;height:900px;border:0"></iframe>
<script>
onload = async () => {{
  const page = frames[0];
  const value = await (async (window, document) => {{ {script}
  }})(page, page.document).catch(error => console.error(String(error)));
  document.querySelector("output").textContent = JSON.stringify([page.document.documentElement.outerHTML, value])
    .replace(/[<>&\u00a0]/g, letter => "\\u" + letter.charCodeAt(0).toString(16).padStart(4, "0"));
}};
</script>"#
    )
}

/// Whether this process, which has just written `file`, runs as root. Chromium then cannot use its sandbox.
#[cfg(unix)]
fn is_root(file: &Path) -> bool {
    std::os::unix::fs::MetadataExt::uid(&file.metadata().unwrap()) == 0
}

#[cfg(not(unix))]
fn is_root(_: &Path) -> bool {
    false
}
