//! The parts of the manual that come from the code.

use skep_engine::SETTINGS;
use skep_testkit::repository;

#[test]
fn the_page_of_settings_lists_each_as_the_code_has_it() {
    let row = |setting: &skep_engine::Setting| {
        let default = if setting.default.is_empty() { String::new() } else { format!("`{}`", setting.default) };
        format!("| `{}` | {default} | {} |\n", setting.name, setting.about)
    };
    let table: String = SETTINGS.iter().map(row).collect();
    let page = std::fs::read_to_string(repository("docs/settings.md")).unwrap();
    assert!(page.contains(&format!("|---|---|---|\n{table}\n")), "docs/settings.md should list:\n{table}");
}
