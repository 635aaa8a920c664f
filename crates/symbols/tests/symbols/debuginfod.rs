//! Fetching debug files, from a server on the loopback interface.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc::{Receiver, channel};

use spanwise_symbols::{Debuginfod, Symbolizer};

use crate::names::{ONLY_EXPORTED, split_debug_file};
use crate::program::{Program, WITH_INLINES};

const REQUEST: &str = "GET /buildid/0a0b0c0d/debuginfo HTTP/1.1";

/// Answers `REQUEST` with the body, if there is one, and claims `missing` more bytes than it sends.
/// Returns its URL and the requests that it gets.
fn serve(body: Option<Vec<u8>>, missing: usize) -> (String, Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let (sender, requests) = channel();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().map(Result::unwrap) {
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let _ = sender.send(head[0].clone());
            let (status, body, length) = match &body {
                Some(body) if head[0] == REQUEST => ("200 OK", &body[..], body.len() + missing),
                _ => ("404 Not Found", &[][..], 0),
            };
            let head = format!(
                "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
            );
            stream.write_all(&[head.as_bytes(), body].concat()).unwrap();
        }
    });
    (url, requests)
}

fn stripped() -> (Program, Vec<u8>) {
    let program = Program::with_library("-g -Wl,--build-id=0x0a0b0c0d");
    split_debug_file(&program);
    let debug_file = fs::read(program.path("chain.debug")).unwrap();
    (program, debug_file)
}

/// The functions on the stack, and the remarks.
fn name_with(program: &Program, servers: &str) -> (Vec<String>, Vec<String>) {
    let dump = program.run("chain");
    let mut recorder = dump.recorder();
    recorder.symbolizer =
        Symbolizer::default().asking(Debuginfod::new(servers, program.path("cache")));
    (recorder.unwind_and_name(&dump), recorder.symbolizer.take_remarks())
}

#[test]
fn a_debug_file_is_fetched_once_from_the_server_that_has_it() {
    let (program, debug_file) = stripped();
    let (without, _) = serve(None, 0);
    let (with, requests) = serve(Some(debug_file), 0);
    for _ in 0..2 {
        let (functions, remarks) = name_with(&program, &format!("{without} {with}"));
        assert_eq!(functions[..5], WITH_INLINES);
        assert_eq!(remarks, [""; 0]);
    }
    assert_eq!(requests.try_iter().filter(|request| request == REQUEST).count(), 1);
}

#[test]
fn a_wrong_or_partial_answer_is_reported_and_not_kept() {
    let (program, debug_file) = stripped();
    let other_build = fs::read(program.path("program")).unwrap();
    for (body, missing) in [(other_build, 0), (b"<html>".to_vec(), 0), (debug_file, 1)] {
        let (url, requests) = serve(Some(body), missing);
        let (functions, remarks) = name_with(&program, &url);
        assert_eq!(functions[..4], ONLY_EXPORTED);
        assert!(
            matches!(&remarks[..], [one] if one.contains(url.trim_end_matches('/'))),
            "{remarks:?}"
        );
        assert_eq!(requests.try_iter().last().unwrap(), REQUEST);
        assert_eq!(program.path("cache/0a0b0c0d").read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_server_that_fails_the_tls_handshake_is_reported() {
    let (program, _) = stripped();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    let server = std::thread::spawn(move || {
        BufReader::new(listener.accept().unwrap().0).fill_buf().unwrap()[0]
    });
    let (functions, remarks) = name_with(&program, &url);
    assert_eq!(functions[..4], ONLY_EXPORTED);
    assert_eq!(remarks.len(), 1);
    const TLS_HANDSHAKE: u8 = 22;
    assert_eq!(server.join().unwrap(), TLS_HANDSHAKE);
}
