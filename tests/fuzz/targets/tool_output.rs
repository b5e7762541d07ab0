#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| brokersim::fuzzing::tool_output(text));
