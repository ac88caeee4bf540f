//! Clients that are slow, idle, oversized or many.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use lab::daemon::{Daemon, request};
use lab::ibsim::Mads;
use lab::{Ran, need};
use rustix::process::Signal;

use crate::{IBSCOPE, Served, ibscope, small_fabric};

fn sent(daemon: &Daemon, bytes: &[u8]) -> TcpStream {
    let mut stream = TcpStream::connect(&daemon.address).unwrap();
    stream.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    // The daemon may hang up before all of it is sent.
    let _ = stream.write_all(bytes);
    stream
}

fn status_of(mut stream: &TcpStream) -> String {
    let mut line = [0; 12];
    stream.read_exact(&mut line).unwrap();
    String::from_utf8_lossy(&line[9..]).into_owned()
}

#[test]
fn stalled_clients_hold_up_neither_sweeps_nor_others() {
    // Large enough that a scrape fills the socket's buffers.
    let daemon = Daemon::start(&mut ibscope("serve --demo-hosts 1000 --sweep-time 0.5"));
    let whole = daemon.metrics().into_keys().filter(|name| name.starts_with("infiniband_")).count();
    let idle = Vec::from_iter((0..600).map(|_| sent(&daemon, b"")));
    let mut deaf = Vec::from_iter((0..8).map(|_| request(&daemon.address, "/metrics").unwrap()));
    deaf.iter().for_each(|stream| assert_eq!(stream.peek(&mut [0]).unwrap(), 1));
    let halting = Vec::from_iter((0..20).map(|_| sent(&daemon, b"GET /metrics HTTP/1.1\r\nHo")));
    let _endless = sent(&daemon, b"GET /healthz HTTP/1.1\r\nContent-Length: 999999999999\r\n\r\nx");

    // Those that halt are dropped after 10 s. All this is done while they are still there.
    let sweeps = || daemon.json("status")["sweeps"].as_u64().unwrap();
    let before = sweeps();
    daemon.wait_for("two more sweeps", || sweeps() >= before + 2);
    assert_eq!(daemon.get("/healthz").0, 200);
    halting[0].set_nonblocking(true).unwrap();
    assert_eq!(halting[0].peek(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);

    let mut late = String::new();
    deaf[0].read_to_string(&mut late).unwrap();
    let late = lab::daemon::series(late.split_once("\r\n\r\n").unwrap().1);
    assert_eq!(late.keys().filter(|name| name.starts_with("infiniband_")).count(), whole);
    for mut stream in [&idle[0], &idle[599], &halting[1]] {
        stream.read_to_end(&mut Vec::new()).expect("it is hung up on");
    }
}

#[test]
fn oversized_malformed_and_writing_requests_are_refused() {
    let daemon = Daemon::start(&mut ibscope("serve --demo"));
    let large = format!("GET /metrics HTTP/1.1\r\nCookie: {}\r\n\r\n", "a".repeat(60_000));
    assert_eq!(status_of(&sent(&daemon, large.as_bytes())), "431");
    assert_eq!(status_of(&sent(&daemon, b"\x16\x03\x01 hello\r\n\r\n")), "400");
    assert_eq!(status_of(&sent(&daemon, b"POST /api/v1/status HTTP/1.1\r\n\r\n")), "405");
    assert_eq!(daemon.get("/healthz"), (200, "ok\n".into()));
}

#[test]
fn with_allow_host_a_request_for_another_host_is_refused() {
    let flags = "serve --demo --allow-host Mgmt1.example --allow-host ::1,127.0.0.1";
    let daemon = Daemon::start(&mut ibscope(flags));
    for (hosts, status) in [
        ("Host: mgmt1.example\r\n", "200"),
        ("Host: MGMT1.example.:9315\r\n", "200"),
        ("Host: [::1]:9315\r\n", "200"),
        ("Host: mgmt1.example.org\r\n", "403"),
        ("Host: other@mgmt1.example\r\n", "403"),
        ("Host: mgmt1.example\r\nHost: other.example\r\n", "403"),
        ("", "403"),
    ] {
        for route in ["/", "/metrics", "/healthz", "/api/v1/status"] {
            let request = format!("GET {route} HTTP/1.0\r\n{hosts}\r\n");
            assert_eq!(status_of(&sent(&daemon, request.as_bytes())), status, "{request}");
        }
    }
    for name in ["", "http://mgmt1", "*.example"] {
        Ran::of(ibscope("serve --demo --listen 127.0.0.1:0 --allow-host").arg(name)).exits(2);
    }
}

#[test]
fn no_scrape_causes_a_mad() {
    let sim = need!(small_fabric());
    let mads = |routes: &[&str]| {
        let mut served = Served::by(sim.counted(IBSCOPE), "");
        routes.iter().for_each(|route| assert_eq!(served.daemon.get(route).0, 200, "{route}"));
        served.daemon.end(Signal::TERM);
        Mads::of(&Ran { status: None, stdout: String::new(), stderr: served.daemon.log() })
            .unwrap()
            .all
    };
    let unasked = mads(&[]);
    let reads = [
        "/metrics",
        "/healthz",
        "/api/v1/links",
        "/api/v1/node?node=L0",
        "/api/v1/history?port=H0",
    ];
    assert_eq!(mads(&reads), unasked);
    let one_path = mads(&["/api/v1/path?from=H0&to=H7"]);
    assert!((unasked + 1..=unasked + 12).contains(&one_path));
    assert_eq!(mads(&["/api/v1/path?from=H0&to=H7"; 3]), one_path);
}
