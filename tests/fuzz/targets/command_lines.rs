#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| brokersim::fuzzing::command_lines(text));
