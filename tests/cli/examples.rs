use std::fs;

use rayon::prelude::*;

use crate::Folder;

#[test]
fn every_shipped_scenario_is_built_in_and_passes_its_own_checks() {
    let listing = Folder::new().run("example").text();
    let paths = fs::read_dir("scenarios").unwrap().map(|entry| entry.unwrap().path());
    let paths: Vec<_> = paths.filter(|path| path.is_file()).collect();
    assert!(paths.len() >= 30);
    paths.par_iter().for_each(|path| {
        let (name, folder) = (path.file_stem().unwrap().to_str().unwrap(), Folder::new());
        folder.run(&format!("example {name} -o mine.json")).text();
        assert_eq!(folder.read("mine.json"), fs::read_to_string(path).unwrap());
        let result = folder.run("run mine.json --json").json();
        let question = result["name"].as_str().unwrap();
        assert!(question.ends_with('?') && listing.contains(question), "{name}");
        assert!(result["checks"].as_array().unwrap().len() > 1, "{name} checks nothing");
    });
}

#[test]
fn a_mistyped_example_gets_a_suggestion() {
    Folder::new().run("example retire-brokers").fails(2, &["`retire-broker`"]);
}
