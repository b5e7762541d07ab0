#![no_main]

libfuzzer_sys::fuzz_target!(|frame: &[u8]| brokersim::fuzzing::request(frame));
